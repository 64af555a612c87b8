# description: Sums the sample sales. params: {"by": "month", "region" or "item"}

import pandas as pd

by = (params or {}).get("by", "region")  # noqa: F821
if by not in ("month", "region", "item"):
    raise ValueError('"by" must be "month", "region" or "item"')

sales = pd.read_csv("/tmp/inputs/sales.csv")
sales["revenue"] = sales["units"] * sales["price"]
sales.groupby(by, as_index=False)["revenue"].sum()
