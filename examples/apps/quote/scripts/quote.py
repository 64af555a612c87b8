# description: Prices an order, with discounts, shipping and tax

import math
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from pricing.catalogue import EXPRESS_FACTOR, FREE_SHIPPING_FROM, QUANTITY_DISCOUNTS, Product
from pricing.order import InvalidOrder, Order, read_order

ZERO = Decimal("0.00")


class Line(NamedTuple):
    name: str
    quantity: int
    price: Decimal
    discountPercent: int
    amount: Decimal


def percent_of(amount: Decimal, percent: Decimal) -> Decimal:
    """Each figure is rounded to the cent as it is made, so those shown add up to the total."""
    return (amount * percent / 100).quantize(ZERO, ROUND_HALF_UP)


def price_line(product: Product, quantity: int) -> Line:
    earned = (percent for least, percent in QUANTITY_DISCOUNTS.items() if quantity >= least)
    discount = max(earned, default=0)
    amount = percent_of(product.price * quantity, Decimal(100 - discount))

    return Line(product.name, quantity, product.price, discount, amount)


def price_shipping(order: Order, goods: Decimal, kilograms: int) -> Decimal:
    if not order.quantities or (goods >= FREE_SHIPPING_FROM and not order.express):
        return ZERO

    rates = order.destination
    standard = rates.shipping_base + rates.shipping_per_kilogram * kilograms

    return standard * EXPRESS_FACTOR if order.express else standard


def price_order(order: Order) -> dict[str, object]:
    items = order.quantities.items()
    lines = [price_line(product, quantity) for product, quantity in items]
    subtotal = sum((line.amount for line in lines), ZERO)
    discount = percent_of(subtotal, order.discount_percent)
    goods = subtotal - discount
    kilograms = math.ceil(sum((product.kilograms * quantity for product, quantity in items), ZERO))
    shipping = price_shipping(order, goods, kilograms)
    tax = percent_of(goods + shipping, order.destination.tax_percent)

    return {
        "lines": [line._asdict() for line in lines],
        "subtotal": subtotal,
        "discountPercent": order.discount_percent,
        "discount": discount,
        "kilograms": kilograms,
        "shipping": shipping,
        "taxPercent": order.destination.tax_percent,
        "tax": tax,
        "total": goods + shipping + tax,
    }


def answer(given: object) -> dict[str, object]:
    try:
        return price_order(read_order(given))
    except InvalidOrder as error:
        return {"problems": error.problems}


answer(globals()["params"])
