"""The code under test."""

from collections import Counter


def unique(words):
    seen, kept = set(), []
    for word in words:
        if word not in seen:
            seen.add(word)
            kept.append(word)
    return kept


def commonest(words):
    return Counter(words).most_common(10)


def by_length(words):
    return sorted(words, key=len)
