"""The phone inventory and the paper's four phoneme classes."""

VOWELS = ("AA", "AE", "AH", "AO", "AW", "AY", "EH", "ER", "EY", "IH", "IY", "OW", "OY", "UH", "UW")
CONSONANTS = (
    *("B", "CH", "D", "DH", "F", "G", "HH", "JH", "K", "L", "M", "N"),
    *("NG", "P", "R", "S", "SH", "T", "TH", "V", "W", "Y", "Z", "ZH"),
)
PHONES = VOWELS + CONSONANTS

# The phone network's outputs: the phones, then two labels that are never scored.
SILENCE = len(PHONES)
NON_SPEECH = SILENCE + 1
LABEL_COUNT = NON_SPEECH + 1

CLASSES = {
    "ap": PHONES,
    "vp": VOWELS,
    "cp": CONSONANTS,
    "ip": ("V", "W", "P", "T", "K", "D", "S", "Z", "L", "R", "ZH", "SH", "CH"),
}
