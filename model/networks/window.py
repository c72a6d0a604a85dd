"""Collobert's window network, with lookup tables and the first layer shared between tasks."""

import torch
from torch import Tensor, nn

from tagmill.model.config import Task, WindowConfig
from tagmill.model.data.tags import legal_moves
from tagmill.model.networks.likelihood import (
    PathScores,
    sentence_log_likelihood,
    viterbi,
    word_log_likelihood,
)
from tagmill.model.text.features import PADDING, table_rows


class Head(nn.Linear):
    """One task's output layer, with its scores for paths of tags."""

    def __init__(self, name: str, task: Task, hidden: int) -> None:
        moves = legal_moves(name, task.labels)
        tags = len(moves[0])
        super().__init__(hidden, tags)
        self.legal = PathScores(*(torch.from_numpy(allowed).float().log() for allowed in moves))
        self.scores_paths = task.likelihood == "sentence"
        if self.scores_paths:
            self.start = nn.Parameter(torch.zeros(tags))
            self.transitions = nn.Parameter(torch.zeros(tags, tags))

    def path_scores(self) -> PathScores:
        start, transitions, end = self.legal
        if self.scores_paths:
            return PathScores(start + self.start, transitions + self.transitions, end)
        return self.legal

    def loss(self, scores: Tensor, tags: Tensor, lengths: Tensor) -> Tensor:
        """Return the negative log-likelihood, summed over the batch."""
        if self.scores_paths:
            return -sentence_log_likelihood(scores, tags, lengths, self.path_scores()).sum()
        return -word_log_likelihood(scores, tags).sum()

    def decode(self, scores: Tensor, lengths: Tensor) -> Tensor:
        """Return the best legal tags."""
        return viterbi(scores, lengths, self.path_scores())


class WindowNetwork(nn.Module):
    """Lookup tables, a window of their rows, a linear layer, HardTanh, and a head for each task."""

    def __init__(
        self,
        config: WindowConfig,
        tasks: dict[str, Task],
        vocabulary_size: int,
        input_dropout: float = 0.0,
        hidden_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.config = config
        self.tables = nn.ModuleDict()
        for name, width in config.features.items():
            rows = table_rows(name, vocabulary_size, config.buckets)
            table = nn.Embedding(rows, width, sparse=name == "word")
            # Rows that training never reaches must say next to nothing.
            nn.init.normal_(table.weight, std=0.1)
            self.tables[name] = table
        self.hidden = nn.Linear(config.window * sum(config.features.values()), config.hidden)
        # The prefix lets a task have the name of a module's attribute, such as "type".
        self.heads = nn.ModuleDict({f"for_{name}": Head(name, t, config.hidden) for name, t in tasks.items()})
        self.input_dropout, self.hidden_dropout = (nn.Dropout(input_dropout), nn.Dropout(hidden_dropout))

    def head(self, task: str) -> Head:
        head = self.heads[f"for_{task}"]
        assert isinstance(head, Head)
        return head

    def forward(self, rows: Tensor, lengths: Tensor, task: str) -> Tensor:
        """Score every tag of one task at every token.

        Shapes: rows [tokens, features], sentences end to end; lengths [sentences]; the result
        [tokens, tags].
        """
        half = self.config.window // 2
        sentence = torch.arange(len(lengths)).repeat_interleave(lengths)
        places = torch.arange(len(rows)) + half * (sentence + 1)
        padded = rows.new_full((len(rows) + half * (len(lengths) + 1), rows.shape[1]), PADDING)
        padded[places] = rows
        vectors = torch.cat([table(padded[:, i]) for i, table in enumerate(self.tables.values())], 1)
        neighbours = (places[:, None] + torch.arange(-half, half + 1)).flatten()
        windows = self.input_dropout(vectors).index_select(0, neighbours).view(len(rows), -1)
        hidden = nn.functional.hardtanh(self.hidden(windows))
        scores: Tensor = self.head(task)(self.hidden_dropout(hidden))
        return scores
