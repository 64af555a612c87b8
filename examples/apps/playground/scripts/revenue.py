# description: Sums the sample sales. params: {"by": "month", "region" or "item"}

import pandas as pd  # type: ignore

by = (params or {}).get("by", "region")  # type: ignore[name-defined]  # noqa: F821
if by not in ("month", "region", "item"):
    raise ValueError('"by" must be "month", "region" or "item"')

sales = pd.read_csv("/tmp/inputs/sales.csv")
sales["revenue"] = sales["units"] * sales["price"]
sales.groupby(by, as_index=False)["revenue"].sum()
