"""What makes a file bad (rule 5), and what a run says of it."""

from collections.abc import Collection, Mapping, Set

from tagmill.model.base.errors import InputError, TagmillError
from tagmill.pipelines.sources.detect import UNKNOWN_FORMAT
from tagmill.pipelines.sources.inputs import Inputs
from tagmill.pipelines.sources.layout import DamagedFileError, NotACorpusError
from tagmill.pipelines.tables.snapshot import Input
from tagmill.pipelines.work.counts import MIN_REJECTS, Counts, reject_reasons, too_many_rejects, total
from tagmill.pipelines.work.planning import Problem, describe_problem, no_corpus

CUT_SHORT = "it is cut short in mid-record. If its last line is whole, end that line."
KEPT = "Its earlier rows are kept."


def fault_of(read: Input, max_reject_rate: float) -> str:
    """Say what is wrong with a file's records, if anything. A line that is being written is no fault."""
    if not (counts := read.counts).rejected:
        return ""
    is_unfinished = read.ending == "broken"
    if is_unfinished and not read.may_grow:
        return "it is cut short in mid-record."
    rejects, records = counts.rejects - is_unfinished, counts.read - is_unfinished
    if rejects and rejects == records:
        return f"no usable record ({reject_reasons(counts)})."
    fewest = 1 if 2 * rejects > records else MIN_REJECTS
    return str(too_many_rejects(counts, max_reject_rate, "", fewest) or "").strip()


def judge_problems(
    problems: Mapping[str, Problem], inputs: Inputs, with_rows: Set[str]
) -> tuple[list[str], list[str], Counts]:
    """Return failures, warnings and the skipped files, for files that cannot be read at all.

    A bad file fails alone, unless there is no other: then the command is more likely at fault.
    """
    failures, warnings, mistakes, skipped = [], [], [], inputs.skipped.copy()
    for name, problem in problems.items():
        line = describe_problem(name, problem)
        if name in with_rows:
            failures.append(f"{line} {KEPT}")
        elif isinstance(problem, NotACorpusError) and name not in inputs.named:
            skipped[problem.reason] += 1
            warnings += [f"{name}: unknown format, skipped"] if problem.reason == UNKNOWN_FORMAT else []
        else:
            failures.append(line)
            mistakes += [] if isinstance(problem, DamagedFileError) else [line]
    if len(problems) == len(inputs.files) and not (inputs.failures or inputs.empty):
        if mistakes and len(mistakes) == len(failures):
            raise InputError(mistakes[0])
        if not failures and not skipped["--skip"]:
            raise no_corpus(skipped)
    return [*inputs.failures, *failures], warnings, Counts(skipped_files=dict(skipped))


def record_error(
    listed: Collection[Input], this_run: Counts, limit: float, output: str
) -> TagmillError | None:
    """Judge the records that the folder now holds of the listed inputs. Bad ones fail each run."""
    see, whole = f"See {output}/rejects.", total(each.counts for each in listed)
    lines = [f"{each.name}: {fault} {see}" for each in listed if (fault := fault_of(each, limit))]
    if not (whole.written or whole.skipped or any(each.most_documents for each in listed)):
        lines = lines or [f"{each.name}: no usable record." for each in listed if not each.counts.read]
        return InputError("\n".join(lines)) if lines else None
    if lines:
        return TagmillError("\n".join(lines))
    return too_many_rejects(this_run, limit, see) or too_many_rejects(whole, limit, see)
