import pyarrow as pa, csv


class DelimitedSource:
    decimal_mark = "."

    def __init__(self, path, name):
        self.name = name
        with path.open(newline="", encoding="utf-8-sig") as f:
            self.columns, *self._rows = csv.reader(f)

    def batches(self, positions, rows):
        yield pa.record_batch(
            {str(p): pa.array([r[p] or None for r in self._rows], pa.string()) for p in positions}
        )

    def place(self, row):
        return f"{self.name}, line {row + 2}"
