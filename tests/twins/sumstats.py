import numpy as np


def block_moments(scores, columns, is_used, weighting, edges):
    total, base, z1, n1, z2, n2 = columns
    n, weights = np.sqrt(n1 * n2), is_used * 1.0
    if weighting is not None:
        intercepts, slopes, mean_size = weighting
        score = np.maximum(total * n / mean_size if mean_size else total, 1)
        one, two, both = np.array(intercepts)[:, None] + np.outer(slopes, score) * [n1, n2, n]
        weights *= base / (np.abs(one * two) + both**2)
    rows = np.column_stack([n[:, None] * scores, np.ones(len(n)), z1 * z2])
    blocks = map(slice, edges[:-1], edges[1:])
    return np.array([(rows[block].T * weights[block]) @ rows[block] for block in blocks])
