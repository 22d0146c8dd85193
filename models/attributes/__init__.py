"""Rule-based estimation of sleeve length, hem length and hem type from a garment's mask and its wearer's pose.

The rules follow "A Federated Approach for Fine-Grained Classification of Fashion Apparel".
"""
