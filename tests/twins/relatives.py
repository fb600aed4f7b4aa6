import numpy as np


def family_calls(rng, families, sibs, variants):
    """Unlinked calls of full sibs, and their expected relatedness."""
    parents = rng.random((families, 1, 4, variants)) < rng.uniform(0.1, 0.9, variants)
    from_first = rng.random((families, sibs, 2, variants)) < 0.5
    calls = np.where(from_first, parents[:, :, ::2], parents[:, :, 1::2]).sum(axis=2)
    expected = np.kron(np.eye(families), np.ones((sibs, sibs)) + np.eye(sibs)) / 2
    return calls.reshape(-1, variants), expected


def lowest_degree_first(related):
    """`related` is a symmetric boolean matrix with a false diagonal."""
    left, kept = np.ones(len(related), bool), np.zeros(len(related), bool)
    while left.any():
        sample = np.where(left, related[:, left].sum(axis=1), len(related)).argmin()
        kept[sample], left[sample] = True, False
        left &= ~related[sample]
    return kept


def smooth(matrix, threshold):
    """Forms the basis, and searches every pair at every step."""
    size = len(matrix)
    basis, active = np.eye(size), np.ones(size, bool)
    for _ in range(size - 1):
        c = basis @ matrix @ basis.T
        correlation = c / np.sqrt(np.outer(np.diag(c), np.diag(c)))
        correlation[~np.triu(np.outer(active, active), 1)] = -np.inf
        i, j = np.unravel_index(correlation.argmax(), c.shape)
        if c[i, i] == c[j, j]:
            angle = np.sign(c[i, j]) * np.pi / 4
        else:
            angle = np.arctan(2 * c[i, j] / (c[i, i] - c[j, j])) / 2
        cos, sin = np.cos(angle), np.sin(angle)
        basis[[i, j]] = [[cos, sin], [-sin, cos]] @ basis[[i, j]]
        first, second = (basis[k] @ matrix @ basis[k] for k in (i, j))
        active[j if first >= second else i] = False
    c = basis @ matrix @ basis.T
    return basis.T @ np.where(abs(c) < threshold, 0, c) @ basis
