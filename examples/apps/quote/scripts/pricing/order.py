"""Reads an order from params, which a caller can set to anything."""

import re
from decimal import Decimal
from typing import NamedTuple

from .catalogue import Destination, Product, read_destinations, read_products

MAX_QUANTITY = 9999
FIELDS = ("quantities", "destination", "delivery", "discount")


class Order(NamedTuple):
    quantities: dict[Product, int]
    destination: Destination
    express: bool
    discount_percent: Decimal


class InvalidOrder(Exception):
    """Has a message for each field that is wrong."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__(problems)
        self.problems = problems


def as_text(value: object) -> str:
    return "" if value is None else str(value).strip()


def read_quantities(given: object, problems: dict[str, str]) -> dict[Product, int]:
    if not isinstance(given, dict):
        problems["quantities"] = "Quantities: give an object with a number for each product."
        return {}

    products = read_products()
    quantities = {}

    for sku, value in given.items():
        text = as_text(value) or "0"

        if sku not in products:
            problems[f"quantities.{sku}"] = f'Quantities: the price list has no "{sku}".'
        elif not re.fullmatch(r"[0-9]{1,9}", text) or int(text) > MAX_QUANTITY:
            problems[f"quantities.{sku}"] = (
                f"{products[sku].name}: enter a whole number from 0 to {MAX_QUANTITY}."
            )
        elif int(text) > 0:
            quantities[products[sku]] = int(text)

    return quantities


def read_discount(given: object, problems: dict[str, str]) -> Decimal:
    text = as_text(given).removesuffix("%").strip().replace(",", ".") or "0"

    # "2." is on the way to "2.5", so it is no mistake.
    if re.fullmatch(r"[0-9]{1,3}(\.[0-9]{0,2})?|\.[0-9]{1,2}", text) and Decimal(text) <= 100:
        return Decimal(text)

    problems["discount"] = "Discount: enter a percentage from 0 to 100, with two decimals at most."
    return Decimal(0)


def read_order(given: object) -> Order:
    if not isinstance(given, dict):
        raise InvalidOrder({"params": f"The order must be an object of {', '.join(FIELDS)}."})

    problems = {name: f'An order has no field "{name}".' for name in given if name not in FIELDS}
    quantities = read_quantities(given.get("quantities"), problems)
    discount = read_discount(given.get("discount"), problems)

    destinations = read_destinations()
    code = as_text(given.get("destination"))
    if code not in destinations:
        problems["destination"] = f"Destination: choose one of {', '.join(destinations)}."

    delivery = as_text(given.get("delivery")) or "standard"
    if delivery not in ("standard", "express"):
        problems["delivery"] = "Delivery: choose standard or express."

    if problems:
        raise InvalidOrder(problems)

    return Order(quantities, destinations[code], delivery == "express", discount)
