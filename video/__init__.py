"""From video files to frozen vectors: decoding, the CLIP4Clip model, embedding and teacher training."""
