"""Zero-shot classification: compares an image embedding with the text embeddings of fixed prompts."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from safetensors.numpy import load_file

from models.arrays import FloatArray
from models.features.colour_names import COLOUR_NAMES
from models.taxonomy import CATEGORIES, Category, Department
from models.weights import PROMPT_EMBEDDINGS_PATH

CATEGORY_NOUNS: Mapping[Category, tuple[str, ...]] = {category: (category.value,) for category in CATEGORIES} | {
    Category.POLO: ("polo shirt",),
    Category.SHIRT: ("shirt", "blouse"),
    Category.TOP: ("top", "tank top", "tunic", "sports bra"),
    Category.SWEATER: ("sweater", "sweatshirt", "long sleeve top"),
    Category.JACKET: ("jacket", "vest"),
    Category.DRESS: ("dress", "jumpsuit"),
    Category.TROUSERS: ("trousers", "jeans", "leggings"),
    Category.SHOES: ("shoes", "boots", "sandals", "sneakers", "high heels"),
    Category.BAG: ("handbag", "backpack", "clutch bag", "wallet"),
    Category.HAT: ("hat", "cap"),
}
# fmt: off
OTHER_SUBJECTS = (
    "an animal", "a dog", "a cat", "a bird", "a fish", "an insect", "food", "fruit", "vegetables", "a drink",
    "packaged groceries", "a flower", "a plant", "a tree", "a landscape", "the sky", "a building", "a street", "a room",
    "furniture", "a sofa", "a bed", "a curtain", "a rug", "a car", "a vehicle", "a toy", "a tool", "a machine",
    "an electronic device", "a household object", "kitchenware", "a book", "a document", "a screenshot", "a painting",
    "an abstract pattern", "a musical instrument", "sports equipment", "a sign",
)
# fmt: on
DEPARTMENT_PROMPTS = {
    Department.WOMEN: ("women's fashion",),
    Department.MEN: ("men's fashion",),
    Department.KIDS: ("children's fashion", "baby fashion"),
}
SUBJECT_TEMPLATE = "a photo of {}."
COLOURED_NOUNS = ("clothing", "shoes", "trousers")
UNAMBIGUOUS_COLOUR_NAMES = {"navy": "navy blue"}

CATEGORY_PROMPTS = [[SUBJECT_TEMPLATE.format(noun) for noun in CATEGORY_NOUNS[category]] for category in CATEGORIES]
OTHER_SUBJECT_PROMPTS = [SUBJECT_TEMPLATE.format(subject) for subject in OTHER_SUBJECTS]
COLOUR_PROMPTS = [
    [f"{UNAMBIGUOUS_COLOUR_NAMES.get(name, name)} {noun}" for noun in COLOURED_NOUNS] for name in COLOUR_NAMES
]
ALL_PROMPTS = [
    prompt
    for prompts in (*CATEGORY_PROMPTS, OTHER_SUBJECT_PROMPTS, *DEPARTMENT_PROMPTS.values(), *COLOUR_PROMPTS)
    for prompt in prompts
]

CATEGORY_PRIOR_WEIGHT = 0.002
"""Converts a log-probability to the scale of cosine similarities."""
MIN_DEPARTMENT_MARGIN = 0.015
"""A wrong department hides a product from a filter, whereas an unknown one passes for both women and men."""
MIN_UNWORN_DEPARTMENT_MARGIN = 0.03
"""Between women and men, since a plain T-shirt on a hanger may be either's."""
COLOUR_LOGIT_SCALE = 250
"""Converts a cosine similarity to the scale of the histogram classifier's logits."""
NON_BASIC_COLOUR_NAMES = ("burgundy", "olive", "teal")
NON_BASIC_COLOUR_PENALTY = 3
"""The encoder matches these to any dark red or green, for which people use the basic colour term."""


class ZeroShotClassifier:
    """Every method takes an L2-normalized image embedding. Margins are differences of cosine similarity."""

    def __init__(self, text_embeddings: Mapping[str, FloatArray]) -> None:
        """`text_embeddings` is keyed by prompt."""
        self._matrix = np.array([text_embeddings[prompt] for prompt in ALL_PROMPTS], np.float32)

    @classmethod
    def load(cls, encoder_fingerprint: str | None) -> "ZeroShotClassifier | None":
        """Return None for any encoder but the default one. Its prompts ship embedded, so no text tower is loaded."""
        prefix = f"{encoder_fingerprint} "
        tensors = load_file(PROMPT_EMBEDDINGS_PATH)
        text_embeddings = {name.removeprefix(prefix): tensors[name] for name in tensors if name.startswith(prefix)}
        return cls(text_embeddings) if text_embeddings else None

    def predict_category(self, embedding: FloatArray, prior_log_probabilities: FloatArray) -> Category:
        """Return the most similar of `CATEGORIES`, with the segmenter's prediction as the prior."""
        similarities = self._compute_best_similarities(embedding, CATEGORY_PROMPTS)
        return CATEGORIES[int(np.argmax(similarities + CATEGORY_PRIOR_WEIGHT * prior_log_probabilities))]

    def compute_clothing_margin(self, embedding: FloatArray) -> float:
        """Return the margin of the most similar category over the most similar of `OTHER_SUBJECTS`."""
        similarities = self._compute_best_similarities(embedding, [OTHER_SUBJECT_PROMPTS, *CATEGORY_PROMPTS])
        return float(similarities[1:].max() - similarities[0])

    def predict_department(self, embedding: FloatArray, *, is_worn: bool) -> Department | None:
        """Return the department of a product's image, or None if the best one leads by too little."""
        similarities = self._compute_best_similarities(embedding, DEPARTMENT_PROMPTS.values())
        second_best, best = np.sort(similarities)[-2:]
        department = list(DEPARTMENT_PROMPTS)[similarities.argmax()]
        min_margin = MIN_DEPARTMENT_MARGIN if is_worn or department == Department.KIDS else MIN_UNWORN_DEPARTMENT_MARGIN
        return department if best - second_best >= min_margin else None

    def compute_colour_logits(self, embedding: FloatArray) -> FloatArray:
        """Return one logit for each of `COLOUR_NAMES`.

        Unlike a histogram, the encoder recognizes a highlight on black leather, a shoe's sole or a print as such.
        """
        similarities = self._compute_similarities(embedding)
        mean_similarities = np.mean([[similarities[prompt] for prompt in prompts] for prompts in COLOUR_PROMPTS], 1)
        penalties = NON_BASIC_COLOUR_PENALTY * np.isin(COLOUR_NAMES, NON_BASIC_COLOUR_NAMES)
        return COLOUR_LOGIT_SCALE * mean_similarities - penalties

    def _compute_best_similarities(self, embedding: FloatArray, prompt_groups: Iterable[Sequence[str]]) -> FloatArray:
        similarities = self._compute_similarities(embedding)
        return np.array([max(similarities[prompt] for prompt in prompts) for prompts in prompt_groups])

    def _compute_similarities(self, embedding: FloatArray) -> dict[str, float]:
        return dict(zip(ALL_PROMPTS, (self._matrix @ embedding).tolist(), strict=True))
