# description: Lists the products, the destinations and the terms

from pricing import catalogue

{
    "currency": catalogue.CURRENCY,
    "products": [product._asdict() for product in catalogue.read_products().values()],
    "destinations": [place._asdict() for place in catalogue.read_destinations().values()],
    "quantityDiscounts": catalogue.QUANTITY_DISCOUNTS,
    "freeShippingFrom": catalogue.FREE_SHIPPING_FROM,
}
