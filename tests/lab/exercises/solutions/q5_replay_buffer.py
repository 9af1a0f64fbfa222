import numpy as np


class ReplayBuffer:
    def __init__(self, capacity):
        self.capacity, self.count = capacity, 0
        self.arrays = [np.zeros((capacity, *shape)) for shape in ((3,), (), (), (3,), ())]

    def __len__(self):
        return min(self.count, self.capacity)

    def add(self, *transition):
        for array, value in zip(self.arrays, transition, strict=True):
            array[self.count % self.capacity] = value
        self.count += 1

    def sample(self, batch_size, rng):
        indices = rng.integers(len(self), size=batch_size)
        return [array[indices] for array in self.arrays]
