// The quote calculator. The scripts check and price the order; the page does no arithmetic.

import { MiniApp } from '/miniapp.js';
import { latestOnly, resultOf } from '/common/latest.js';
import { byId, element } from '/common/view.js';

/**
 * Amounts are decimal strings.
 *
 * @typedef {{sku: string, name: string, unit: string, price: string}} Product
 * @typedef {{currency: string, products: Product[], destinations: {code: string, name: string}[],
 *     quantityDiscounts: Record<string, number>, freeShippingFrom: string}} Catalogue
 * @typedef {{name: string, quantity: number, price: string, discountPercent: number,
 *     amount: string}} Line
 * @typedef {{lines: Line[], subtotal: string, discountPercent: string, discount: string,
 *     kilograms: number, shipping: string, taxPercent: string, tax: string, total: string}} Quote
 * @typedef {{problems: Record<string, string>}} Refusal
 */

const FIRST_QUANTITIES = ['12', '4'];

const app = new MiniApp('/mini-apps/quote/exec');
const form = byId('order', HTMLFormElement);
const products = byId('products', HTMLElement);
const destination = byId('destination', HTMLSelectElement);
const breakdown = byId('breakdown', HTMLElement);
const total = byId('total', HTMLElement);

let currency = new Intl.NumberFormat('en');

const loadCatalogue = latestOnly(
    async (signal) =>
        /** @type {Catalogue} */ (resultOf(await app.runScript('catalogue.py', { signal }))),
    showCatalogue,
    (message) => showFailure(message, loadCatalogue));

const priceOrder = latestOnly(
    async (signal) => /** @type {Quote | Refusal} */ (
        resultOf(await app.runScript('quote.py', { params: readOrder(), signal }))),
    showAnswer,
    (message) => showFailure(message, update));

form.addEventListener('input', update);
form.addEventListener('submit', (event) => event.preventDefault());
loadCatalogue();

function update() {
    setState('Updating…', { stale: true });
    priceOrder();
}

function readOrder() {
    const inputs = [...products.querySelectorAll('input')];

    return {
        quantities: Object.fromEntries(inputs.map((input) => [input.dataset.sku, input.value])),
        destination: destination.value,
        delivery: byId('delivery', HTMLSelectElement).value,
        discount: byId('discount', HTMLInputElement).value,
    };
}

/** @param {string} amount */
function money(amount) {
    return currency.format(Number(amount));
}

/**
 * @param {string} text
 * @param {{stale: boolean}} options Whether the figures are not those of the form as it stands.
 */
function setState(text, { stale }) {
    byId('state', HTMLElement).textContent = text;
    byId('headline', HTMLElement).classList.toggle('stale', stale);
    byId('quote', HTMLElement).classList.toggle('stale', stale);
}

/** @param {Catalogue} catalogue */
function showCatalogue(catalogue) {
    currency = new Intl.NumberFormat('en', { style: 'currency', currency: catalogue.currency });

    const tiers = Object.entries(catalogue.quantityDiscounts)
        .map(([least, percent]) => `${percent}% off ${least} or more`);

    byId('terms', HTMLElement).textContent = `For each product: ${tiers.join(', ')}. `
        + `Standard delivery is free from ${money(catalogue.freeShippingFrom)}.`;
    products.replaceChildren(...catalogue.products.map(productRow));
    destination.replaceChildren(...catalogue.destinations.map(({ code, name }) =>
        element('option', { value: code }, name)));
    form.hidden = false;
    update();
}

/**
 * @param {Product} product
 * @param {number} position
 */
function productRow({ sku, name, unit, price }, position) {
    const id = `quantity-${position}`;

    // Not type=number, which would hide a mistake from the script by reporting an empty value.
    const input = element('input', {
        id, name: `quantities.${sku}`, className: 'number', inputMode: 'numeric', placeholder: '0',
        value: FIRST_QUANTITIES[position] ?? '', 'data-sku': sku,
        'aria-describedby': `${id}-problem`,
    });

    return element('div', { className: 'product' },
        element('label', { htmlFor: id }, name, ' ', hint(`${money(price)} per ${unit}`)),
        input,
        element('p', { id: `${id}-problem`, className: 'field-error', hidden: true }));
}

/** @param {Quote | Refusal} answer */
function showAnswer(answer) {
    markProblems('problems' in answer ? answer.problems : {});

    if ('problems' in answer) {
        showNoTotal('Check the order', ...Object.values(answer.problems).map(errorNotice));
    } else if (answer.lines.length === 0) {
        showNoTotal('Nothing ordered', hint('Enter a quantity to get a quote.'));
    } else {
        setState('Total with tax', { stale: false });
        total.textContent = money(answer.total);
        breakdown.replaceChildren(quoteTable(answer));
    }
}

/**
 * @param {string} message
 * @param {() => void} retry
 */
function showFailure(message, retry) {
    markProblems({});
    showNoTotal('Could not get a price',
        errorNotice(message), element('button', { onclick: retry }, 'Try again'));
}

/**
 * @param {string} state
 * @param {...Node} reasons
 */
function showNoTotal(state, ...reasons) {
    setState(state, { stale: true });
    total.textContent = '–';
    breakdown.replaceChildren(...reasons);
}

/** @param {Record<string, string>} problems By the name of the field. */
function markProblems(problems) {
    for (const input of form.querySelectorAll('input')) {
        const message = byId(`${input.id}-problem`, HTMLElement);

        message.textContent = problems[input.name] ?? '';
        message.hidden = !message.textContent;
        input.setAttribute('aria-invalid', String(!message.hidden));
    }
}

/** @param {Quote} quote */
function quoteTable(quote) {
    const discount = Number(quote.discountPercent);

    return element('table', { 'aria-labelledby': 'quote-title' },
        element('tbody', {}, ...quote.lines.map(lineRow)),
        element('tfoot', {},
            row(money(quote.subtotal), 'Subtotal'),
            discount ? row(`−${money(quote.discount)}`, `Discount, ${discount}%`) : '',
            row(Number(quote.shipping) ? money(quote.shipping) : 'Free',
                `Shipping, ${quote.kilograms} kg`),
            row(money(quote.tax), `Tax, ${quote.taxPercent}%`),
            row(money(quote.total), 'Total')));
}

/** @param {Line} line */
function lineRow({ name, quantity, price, discountPercent, amount }) {
    const discount = discountPercent ? `, less ${discountPercent}%` : '';

    return row(money(amount), name, ' ', hint(`${quantity} × ${money(price)}${discount}`));
}

/**
 * @param {string} amount
 * @param {...(Node | string)} heading
 */
function row(amount, ...heading) {
    return element('tr', {},
        element('th', { scope: 'row' }, ...heading),
        element('td', { className: 'number' }, amount));
}

/** @param {string} text */
function hint(text) {
    return element('span', { className: 'hint' }, text);
}

/** @param {string} message */
function errorNotice(message) {
    return element('p', { className: 'notice error' }, message);
}
