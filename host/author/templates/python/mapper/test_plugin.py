import unittest

from plugin import words


class Words(unittest.TestCase):
    def test_short_words_are_left_out(self) -> None:
        self.assertEqual(list(words(0, "a mill race", min_length=4)), [("mill", 1), ("race", 1)])
