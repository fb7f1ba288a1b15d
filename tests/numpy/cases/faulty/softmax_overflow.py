"""exp() of unshifted float32 logits overflows, and Inf / Inf follows. The causal mask is harmless."""
import numpy as np

rng = np.random.default_rng(0)
tokens = (6 * rng.standard_normal((12, 16))).astype(np.float32)
scores = np.einsum("id,jd->ij", tokens, tokens)
scores = np.where(np.tri(12, dtype=bool), scores, -np.inf)
weights = np.exp(scores)  # origin
weights /= weights.sum(axis=1, keepdims=True)
print(f"output norm {np.linalg.norm(weights @ tokens):.3f}")
