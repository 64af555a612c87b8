"""What is for sale, and on which terms."""

import csv
from decimal import Decimal
from typing import NamedTuple

CURRENCY = "EUR"

# From this many of one product, this percentage off its line.
QUANTITY_DISCOUNTS = {10: 5, 50: 10, 200: 15}

# Standard delivery is free when the goods, after all discounts, come to this much.
FREE_SHIPPING_FROM = Decimal(500)
EXPRESS_FACTOR = 2


class Product(NamedTuple):
    sku: str
    name: str
    unit: str
    price: Decimal
    kilograms: Decimal


class Destination(NamedTuple):
    code: str
    name: str
    tax_percent: Decimal
    shipping_base: Decimal
    shipping_per_kilogram: Decimal


def read_sample(name: str) -> list[dict[str, str]]:
    with open(f"/tmp/inputs/{name}", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_products() -> dict[str, Product]:
    return {
        row["sku"]: Product(
            row["sku"], row["name"], row["unit"], Decimal(row["price"]), Decimal(row["kilograms"])
        )
        for row in read_sample("prices.csv")
    }


def read_destinations() -> dict[str, Destination]:
    return {
        row["code"]: Destination(
            row["code"],
            row["name"],
            Decimal(row["tax_percent"]),
            Decimal(row["shipping_base"]),
            Decimal(row["shipping_per_kilogram"]),
        )
        for row in read_sample("destinations.csv")
    }
