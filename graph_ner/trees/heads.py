"""Head rules for Penn labels, after Collins (1999), appendix A."""

from functools import lru_cache

LEFTMOST, RIGHTMOST = 1, -1

# For each phrase label: the search direction, and the head labels in order of priority.
_PRIORITIES = {
    "ADJP": (LEFTMOST, "NNS QP NN $ ADVP JJ VBN VBG ADJP JJR NP JJS DT FW RBR RBS SBAR RB"),
    "ADVP": (RIGHTMOST, "RB RBR RBS FW ADVP TO CD JJR JJ IN NP JJS NN"),
    "CONJP": (RIGHTMOST, "CC RB IN"),
    "FRAG": (RIGHTMOST, ""),
    "INTJ": (LEFTMOST, ""),
    "LST": (RIGHTMOST, "LS :"),
    "NAC": (LEFTMOST, "NN NNS NNP NNPS NP NAC EX $ CD QP PRP VBG JJ JJS JJR ADJP FW"),
    "PP": (RIGHTMOST, "IN TO VBG VBN RP FW"),
    "PRN": (LEFTMOST, ""),
    "PRT": (RIGHTMOST, "RP"),
    "QP": (LEFTMOST, "$ IN NNS NN JJ RB DT CD NCD QP JJR JJS"),
    "RRC": (RIGHTMOST, "VP NP ADVP ADJP PP"),
    "S": (LEFTMOST, "TO IN VP S SBAR ADJP UCP NP"),
    "SBAR": (LEFTMOST, "WHNP WHPP WHADVP WHADJP IN DT S SQ SINV SBAR FRAG"),
    "SBARQ": (LEFTMOST, "SQ S SINV SBARQ FRAG"),
    "SINV": (LEFTMOST, "VBZ VBD VBP VB MD VP S SINV ADJP NP"),
    "SQ": (LEFTMOST, "VBZ VBD VBP VB MD VP SQ"),
    "UCP": (RIGHTMOST, ""),
    "VP": (LEFTMOST, "TO VBD VBN MD VBZ VB VBG VBP VP ADJP NN NNS NP"),
    "WHADJP": (LEFTMOST, "CC WRB JJ ADJP"),
    "WHADVP": (RIGHTMOST, "CC WRB"),
    "WHNP": (LEFTMOST, "WDT WP WP$ WHADJP WHPP WHNP"),
    "WHPP": (RIGHTMOST, "IN TO FW"),
}
_NOUN_PHRASE_SEARCHES: tuple[tuple[int, set[str]], ...] = (
    (RIGHTMOST, {"NN", "NNP", "NNPS", "NNS", "NX", "POS", "JJR"}),
    (LEFTMOST, {"NP"}),
    (RIGHTMOST, {"$", "ADJP", "PRN"}),
    (RIGHTMOST, {"CD"}),
    (RIGHTMOST, {"JJ", "JJS", "RB", "QP"}),
)


@lru_cache(maxsize=1 << 16)
def find_head_child(label: str, children: tuple[str, ...]) -> int:
    """Return the index of the head child, from the labels of a phrase and of its `children`.

    >>> find_head_child("S", ("NP", "VP", ".")), find_head_child("NP", ("NNP", "NNP", "POS"))
    (1, 1)

    A lower-case label is a dependency relation. Its head is the child that is not a relation:

    >>> find_head_child("nsubj", ("det", "NN", "acl"))
    1
    """
    indices = range(len(children))
    if label[0].islower():
        return next((index for index in indices if not children[index][0].islower()), 0)
    children = tuple("NP" if child == "NML" else child for child in children)
    if label in ("NP", "NML"):
        if children[-1] == "POS":
            return max(len(children) - 2, 0)
        default_direction, searches = RIGHTMOST, _NOUN_PHRASE_SEARCHES
    else:
        default_direction, priorities = _PRIORITIES.get(label, (LEFTMOST, ""))
        searches = tuple((default_direction, {head_label}) for head_label in priorities.split())
    for direction, head_labels in searches:
        for index in indices[::direction]:
            if children[index] in head_labels:
                return index
    return indices[::default_direction][0]
