"""The `clipglot` command. Modules here import torch only inside `run`, so help is instant."""
