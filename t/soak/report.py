"""What a soak prints."""

import time
from collections import Counter

import faults
from caller import RUNS_NO_CODE

LOG_LINES = 20


def progress(soak, holdings):
    verdict = soak.verdict
    memory = Counter()
    for each in holdings.values():
        memory[each.role] += each.memory >> 10
    print(f"{time.monotonic() - soak.started:5.0f} s {verdict.runs:9,} runs "
          f"{len(verdict.windows):4} faults {len(verdict.violations):2} violations   KiB: "
          f"{_listed(memory)}", flush=True)


def summary(soak):
    verdict, seconds = soak.verdict, time.monotonic() - soak.started
    fresh = sum(count for kind, count in verdict.served.items()
                if kind not in RUNS_NO_CODE and not kind.endswith("_session"))
    print(f"\n{verdict.runs:,} runs were answered rightly in {seconds:.0f} s, "
          f"{fresh:,} of them in fresh jails.\n{_listed(verdict.served)}")
    _faults(soak)
    if soak.calm:
        _memory(*soak.calm)
    if soak.baseline:
        print(f"\nAt rest: {_listed(soak.baseline)}")

    if verdict.violations:
        print("\nThe end of the error log:", *soak.nginx.log()[-LOG_LINES:], sep="\n")
        print("\nViolations:", *verdict.violations, sep="\n")
    print(f"\n{'FAILED' if verdict.violations else 'PASSED'} with seed {soak.options.seed}")


def _faults(soak):
    print(f"\n{'Fault':10}{'Times':>6}{'Worst recovery':>16}  Failed in flight")
    for fault in faults.FAULTS:
        windows = [window for window in soak.verdict.windows if window.fault == fault]
        if fault in soak.skipped:
            print(f"{fault.name:10}skipped: {soak.skipped[fault]}")
        elif windows:
            failures = sum((window.failures for window in windows), Counter())
            print(f"{fault.name:10}{len(windows):6}{max(each.recovery for each in windows):14.2f} s"
                  f"  {_listed(failures) or 'none'}")


def _memory(runs, before, after):
    print(f"\nAnonymous memory in KiB, before and after {runs:,} runs without a fault")
    for pid in filter(after.get, before):
        print(f"{before[pid].role:10}{before[pid].memory >> 10:8,}{after[pid].memory >> 10:8,}")


def _listed(counts):
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
