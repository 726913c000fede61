import csv
import io
import random

import pyarrow as pa

from netwatch.outputs.plain_text import HARMLESS_CELL, csv_cell, spreadsheet_text
from netwatch.outputs.text_columns import escaped, repeating_texts, write_lines


def test_a_csv_reader_gets_back_each_text_disarmed_and_each_number():
    rng, file = random.Random(0), io.BytesIO()
    texts = ["".join(rng.choices('ab1 ,";=-@\n\u00e9', k=rng.randrange(5))) for _ in range(2000)]
    numbers = rng.choices([0.0, 0.07, 1.0, 12.5, None], k=len(texts))
    columns = escaped(pa.array(texts), HARMLESS_CELL, csv_cell), repeating_texts(pa.array(numbers))
    for part in slice(0, 700), slice(700, None):
        write_lines(file, [column[part] for column in columns])
    rows = list(csv.reader(io.StringIO(file.getvalue().decode())))
    assert [text for text, _ in rows] == list(map(spreadsheet_text, texts))
    assert [float(number) if number else None for _, number in rows] == numbers
