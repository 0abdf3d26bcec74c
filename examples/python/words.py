"""The code under test."""


def unique(words):
    seen, kept = set(), []
    for word in words:
        if word not in seen:
            seen.add(word)
            kept.append(word)
    return kept


def longest(words):
    return max(words, key=len)


def by_length(words):
    return sorted(words, key=len)
