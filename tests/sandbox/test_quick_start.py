import os

import quick_start
from harness import BUILD, CHART


def test_the_quick_start_prints_what_it_says(monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}/bin:{os.environ['PATH']}")
    quick_start.follow(CHART.parent.parent)
