"""NExT-GPT, from the published `7b_tiva_v0` checkpoint."""
