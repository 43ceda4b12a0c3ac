import unittest

from plugin import frequent


class Frequent(unittest.TestCase):
    def test_rare_words_are_left_out(self) -> None:
        self.assertEqual(list(frequent("mill", [1, 2], at_least=2)), [("mill", 3)])
        self.assertEqual(list(frequent("race", [1], at_least=2)), [])
