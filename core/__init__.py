"""What every job shares: tables, text encoders, galleries, ranks, losses and the training loop."""
