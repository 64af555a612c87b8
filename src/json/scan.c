#include "json/scan.h"

#include "json/bytes.h"

#include <stdarg.h>
#include <stdio.h>

/* Where the scanner is in the grammar. */
enum expects {
    EXPECTS_VALUE,
    EXPECTS_FIRST_ELEMENT,
    EXPECTS_FIRST_KEY,
    EXPECTS_KEY,
    EXPECTS_COLON,
    EXPECTS_COMMA, /* or the end of the container, or of the text */
};

/* Where it is in a token. */
enum inside {
    IN_NO_TOKEN,
    IN_ERROR,
    IN_WORD,
    IN_STRING,
    IN_CHARACTER,
    IN_ESCAPE,
    IN_HEX,

    /* The parts of a number that need a digit next, then those where it may end. */
    IN_MINUS,
    IN_POINT,
    IN_E,
    IN_E_SIGN,
    IN_ZERO,
    IN_INTEGER,
    IN_FRACTION,
    IN_EXPONENT,
};

__attribute__((cold, format(printf, 2, 3))) static enum jtext_token
fail(struct jtext_scanner *scanner, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(scanner->error.message, sizeof(scanner->error.message), format, arguments);
    va_end(arguments);

    scanner->error.line = scanner->line_breaks + 1;
    scanner->error.column = scanner->offset - scanner->line_start + 1;
    scanner->inside = IN_ERROR;
    return JTEXT_TOKEN_ERROR;
}

__attribute__((cold)) static enum jtext_token
fail_expecting(struct jtext_scanner *scanner, const char *expected, char found)
{
    if (found == '\'')
        return fail(scanner, "expected %s, found a single quote", expected);
    if (found >= ' ' && found <= '~')
        return fail(scanner, "expected %s, found '%c'", expected, found);
    if ((uint8_t)found >= 0x80 && utf8_tail_of((uint8_t)found).size == 0)
        return fail(scanner, "invalid UTF-8");
    return fail(scanner, "expected %s, found the byte 0x%02X", expected, (uint8_t)found);
}

static bool
in_object(const struct jtext_scanner *scanner)
{
    unsigned level = scanner->depth - 1;

    return scanner->objects[level / 8] & (1U << level % 8);
}

static enum jtext_token
open_container(struct jtext_scanner *scanner, bool object)
{
    if (scanner->depth == JTEXT_MAX_DEPTH)
        return fail(scanner, "nested deeper than %d levels", JTEXT_MAX_DEPTH);

    unsigned level = scanner->depth++;
    uint8_t bit = (uint8_t)(1U << level % 8);
    uint8_t *bits = &scanner->objects[level / 8];

    *bits = object ? *bits | bit : *bits & (uint8_t)~bit;
    scanner->expects = object ? EXPECTS_FIRST_KEY : EXPECTS_FIRST_ELEMENT;
    return JTEXT_TOKEN_OPEN;
}

static enum jtext_token
close_container(struct jtext_scanner *scanner)
{
    scanner->depth--;
    scanner->expects = EXPECTS_COMMA;
    return JTEXT_TOKEN_CLOSE;
}

static enum jtext_token
enter(struct jtext_scanner *scanner, enum inside inside)
{
    scanner->inside = (uint8_t)inside;
    return JTEXT_TOKEN_NONE;
}

static enum jtext_token
end_token(struct jtext_scanner *scanner)
{
    bool key = scanner->expects == EXPECTS_KEY || scanner->expects == EXPECTS_FIRST_KEY;

    scanner->inside = IN_NO_TOKEN;
    scanner->expects = key ? EXPECTS_COLON : EXPECTS_COMMA;
    return key ? JTEXT_TOKEN_KEY : JTEXT_TOKEN_SCALAR;
}

static enum jtext_token
start_word(struct jtext_scanner *scanner, const char *word)
{
    scanner->word = word;
    scanner->matched = 1;
    return enter(scanner, IN_WORD);
}

static enum jtext_token
start_value(struct jtext_scanner *scanner, char byte)
{
    switch (byte) {
    case '{':
    case '[':
        return open_container(scanner, byte == '{');
    case '"':
        return enter(scanner, IN_STRING);
    case 't':
        return start_word(scanner, "true");
    case 'f':
        return start_word(scanner, "false");
    case 'n':
        return start_word(scanner, "null");
    case '-':
        return enter(scanner, IN_MINUS);
    case '0':
        return enter(scanner, IN_ZERO);
    default:
        if (!is_digit(byte))
            return fail_expecting(scanner, "a value", byte);
        return enter(scanner, IN_INTEGER);
    }
}

static enum jtext_token
start_key(struct jtext_scanner *scanner, char byte)
{
    if (byte != '"')
        return fail_expecting(scanner, "a key in double quotes", byte);
    return enter(scanner, IN_STRING);
}

static enum jtext_token
follow_value(struct jtext_scanner *scanner, char byte)
{
    if (scanner->depth == 0)
        return fail_expecting(scanner, "nothing after the value", byte);

    bool object = in_object(scanner);
    if (byte == (object ? '}' : ']'))
        return close_container(scanner);
    if (byte != ',')
        return fail_expecting(scanner, object ? "',' or '}'" : "',' or ']'", byte);

    scanner->expects = object ? EXPECTS_KEY : EXPECTS_VALUE;
    return JTEXT_TOKEN_SEPARATOR;
}

static enum jtext_token
between_tokens(struct jtext_scanner *scanner, char byte)
{
    if (is_json_space(byte)) {
        if (byte == '\n') {
            scanner->line_breaks++;
            scanner->line_start = scanner->offset + 1;
        }
        return JTEXT_TOKEN_NONE;
    }

    scanner->token_start = scanner->offset;
    switch (scanner->expects) {
    case EXPECTS_COMMA:
        return follow_value(scanner, byte);
    case EXPECTS_FIRST_KEY:
        return byte == '}' ? close_container(scanner) : start_key(scanner, byte);
    case EXPECTS_KEY:
        return start_key(scanner, byte);
    case EXPECTS_COLON:
        if (byte != ':')
            return fail_expecting(scanner, "':' after a key", byte);
        scanner->expects = EXPECTS_VALUE;
        return JTEXT_TOKEN_SEPARATOR;
    default:
        if (byte == ']' && scanner->expects == EXPECTS_FIRST_ELEMENT)
            return close_container(scanner);
        return start_value(scanner, byte);
    }
}

static enum jtext_token
in_word(struct jtext_scanner *scanner, char byte)
{
    if (byte != scanner->word[scanner->matched])
        return fail_expecting(scanner, scanner->word, byte);
    return scanner->word[++scanner->matched] ? JTEXT_TOKEN_NONE : end_token(scanner);
}

/* Only a character's last byte counts as a column, so a fault within it points at it. */
static enum jtext_token
in_character(struct jtext_scanner *scanner, bool valid)
{
    if (!valid)
        return fail(scanner, "invalid UTF-8");
    if (scanner->tail.size == 0)
        return enter(scanner, IN_STRING);

    scanner->line_start++;
    return enter(scanner, IN_CHARACTER);
}

static enum jtext_token
in_string(struct jtext_scanner *scanner, char byte)
{
    if (byte == '"')
        return end_token(scanner);
    if (byte == '\\')
        return enter(scanner, IN_ESCAPE);
    if ((uint8_t)byte >= 0x80) {
        scanner->tail = utf8_tail_of((uint8_t)byte);
        return in_character(scanner, scanner->tail.size > 0);
    }
    if (byte == '\n' || byte == '\r')
        return fail(scanner, "unescaped line break in a string");
    if (byte < ' ')
        return fail(scanner, "unescaped control character 0x%02X in a string", (uint8_t)byte);
    return JTEXT_TOKEN_NONE;
}

static enum jtext_token
in_escape(struct jtext_scanner *scanner, char byte)
{
    switch (byte) {
    case '"':
    case '\\':
    case '/':
    case 'b':
    case 'f':
    case 'n':
    case 'r':
    case 't':
        return enter(scanner, IN_STRING);
    case 'u':
        scanner->matched = 0;
        return enter(scanner, IN_HEX);
    default:
        return fail_expecting(scanner, "an escape after the backslash", byte);
    }
}

static enum jtext_token
in_hex(struct jtext_scanner *scanner, char byte)
{
    if (hex_value(byte) < 0)
        return fail_expecting(scanner, "four hex digits after \\u", byte);
    return enter(scanner, ++scanner->matched < 4 ? IN_HEX : IN_STRING);
}

static enum jtext_token
before_digit(struct jtext_scanner *scanner, char byte)
{
    if (scanner->inside == IN_E && (byte == '+' || byte == '-'))
        return enter(scanner, IN_E_SIGN);
    if (!is_digit(byte))
        return fail_expecting(scanner, "a digit", byte);
    if (scanner->inside == IN_MINUS)
        return enter(scanner, byte == '0' ? IN_ZERO : IN_INTEGER);
    return enter(scanner, scanner->inside == IN_POINT ? IN_FRACTION : IN_EXPONENT);
}

static enum jtext_token
after_digit(struct jtext_scanner *scanner, char byte)
{
    if (is_digit(byte))
        return scanner->inside == IN_ZERO ? fail(scanner, "leading zero in a number")
                                          : JTEXT_TOKEN_NONE;
    if (byte == '.' && scanner->inside <= IN_INTEGER)
        return enter(scanner, IN_POINT);
    if ((byte == 'e' || byte == 'E') && scanner->inside != IN_EXPONENT)
        return enter(scanner, IN_E);
    return end_token(scanner);
}

static enum jtext_token
scan_byte(struct jtext_scanner *scanner, char byte)
{
    switch (scanner->inside) {
    case IN_NO_TOKEN:
        return between_tokens(scanner, byte);
    case IN_WORD:
        return in_word(scanner, byte);
    case IN_STRING:
        return in_string(scanner, byte);
    case IN_CHARACTER:
        return in_character(scanner, utf8_tail_take(&scanner->tail, (uint8_t)byte));
    case IN_ESCAPE:
        return in_escape(scanner, byte);
    case IN_HEX:
        return in_hex(scanner, byte);
    default:
        return scanner->inside < IN_ZERO ? before_digit(scanner, byte) : after_digit(scanner, byte);
    }
}

enum jtext_token
jtext_scan_below(struct jtext_scanner *scanner, struct span *piece, unsigned depth)
{
    enum jtext_token token = JTEXT_TOKEN_NONE;
    struct span text = *piece;
    size_t start = scanner->offset;
    size_t used = 0;

    while (used < text.size && scanner->inside != IN_ERROR) {
        if (scanner->inside == IN_STRING && is_plain(text.data[used])) {
            used += plain_size(span_after(text, used));
            continue;
        }

        bool in_number = scanner->inside >= IN_ZERO;
        scanner->offset = start + used;
        token = scan_byte(scanner, text.data[used]);

        /* The byte that ends a number is not part of it. */
        used += !in_number || token == JTEXT_TOKEN_NONE;
        if (token != JTEXT_TOKEN_NONE && scanner->depth < depth)
            break;
    }

    scanner->offset = start + used;
    *piece = span_after(text, used);
    return scanner->inside == IN_ERROR ? JTEXT_TOKEN_ERROR : token;
}

enum jtext_token
jtext_scan_token(struct jtext_scanner *scanner, struct span *piece)
{
    return jtext_scan_below(scanner, piece, JTEXT_MAX_DEPTH + 1);
}

bool
jtext_scan(struct jtext_scanner *scanner, struct span piece)
{
    return jtext_scan_below(scanner, &piece, 0) != JTEXT_TOKEN_ERROR;
}

bool
jtext_scan_end(struct jtext_scanner *scanner)
{
    if (scanner->inside == IN_ERROR)
        return false;

    bool after_value = scanner->inside == IN_NO_TOKEN && scanner->expects == EXPECTS_COMMA;
    if (scanner->depth == 0 && (after_value || scanner->inside >= IN_ZERO))
        return true;

    bool in_text = scanner->inside >= IN_STRING && scanner->inside <= IN_HEX;
    fail(scanner, "unexpected end of input%s", in_text ? " in a string" : "");
    return false;
}

bool
jtext_valid(struct span text, struct jtext_error *error)
{
    struct jtext_scanner scanner = {0};
    bool valid = jtext_scan(&scanner, text) && jtext_scan_end(&scanner);

    if (error)
        *error = scanner.error;
    return valid;
}
