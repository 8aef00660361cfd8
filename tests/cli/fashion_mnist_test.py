import sys
import unittest

from harness import FASHION_MNIST, SKIPPED, CliTest


class FashionMnistTest(CliTest):
    def test_accuracy_within_ten_epochs(self):
        files = []
        for option, prefix in (("train", "train"), ("test", "t10k")):
            files += [f"--{option}", FASHION_MNIST / f"{prefix}-images-idx3-ubyte.gz"]
            files += [f"--{option}-labels", FASHION_MNIST / f"{prefix}-labels-idx1-ubyte.gz"]
        for ranks in (None, 2):
            command = "mlp train --hidden 256,128 --optimizer adam --batch 128 --epochs 10"
            epochs = self.events(command, *files, ranks=ranks)["epoch"]
            self.assertGreaterEqual(max(epoch["test_accuracy"] for epoch in epochs), 0.875)


if __name__ == "__main__":
    if not FASHION_MNIST.is_dir():
        print("skipped: Debian's dataset-fashion-mnist is not installed")
        sys.exit(SKIPPED)
    unittest.main()
