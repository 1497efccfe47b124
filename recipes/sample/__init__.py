"""The built-in sample: synthetic videos of coloured things that move, and what is trained on them."""
