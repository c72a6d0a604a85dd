"""The window language model of Collobert et al. 2011, and its training."""
