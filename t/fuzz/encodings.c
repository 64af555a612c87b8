/* Base64, data URLs, percent-encoding and the names of given files. */

#include "fuzz.h"

#include "base/url.h"
#include "base/utf8.h"
#include "protocol/file_name.h"

#include <ctype.h>
#include <openssl/evp.h>

static bool
decode_base64(struct pieces pieces, struct buffer *out)
{
    struct base64_decoder decoder = {0};

    for (struct span piece; next_piece(&pieces, &piece);) {
        if (!base64_decode(&decoder, piece, out))
            return false;
    }
    return base64_decode_end(&decoder, out);
}

static bool
decode_url(struct pieces pieces, struct buffer *out)
{
    struct data_url_decoder decoder = {0};

    for (struct span piece; next_piece(&pieces, &piece);) {
        if (!data_url_decode(&decoder, piece, out))
            return false;
    }
    return data_url_decode_end(&decoder, out);
}

typedef bool decode_function(struct pieces pieces, struct buffer *out);

static bool
check_any_split(decode_function *decode, struct span text, struct buffer *out)
{
    AUTO_BUFFER struct buffer in_pieces = {0};
    bool is_sound = decode(whole(text), out);

    REQUIRE(decode(split(text), &in_pieces) == is_sound);
    REQUIRE(!is_sound || same_bytes(out, &in_pieces));
    return is_sound;
}

static void
check_decodes_to(decode_function *decode, const struct buffer *text, struct span expected)
{
    AUTO_BUFFER struct buffer bytes = {0};

    REQUIRE(decode(split(buffer_span(text)), &bytes));
    REQUIRE(span_equals(buffer_span(&bytes), expected));
}

static void
check_decoding(struct span text)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer content = {0};
    size_t digits = 0;

    for (size_t i = 0; i < text.size; i++)
        digits += text.data[i] != '=' && !isspace((unsigned char)text.data[i]);

    /* No digit is lost, and nothing else is taken for one. */
    if (check_any_split(decode_base64, text, &bytes))
        REQUIRE(bytes.size == digits * 3 / 4);
    if (check_any_split(decode_url, text, &content))
        REQUIRE(content.size + strlen("data:,") <= text.size);
}

static void
check_round_trips(struct span bytes)
{
    AUTO_BUFFER struct buffer encoded = {0};
    AUTO_BUFFER struct buffer by_openssl = {0};
    AUTO_BUFFER struct buffer url = {0};
    char *room = buffer_reserve(&by_openssl, 2 * bytes.size + 4);

    base64_encode(&encoded, bytes);
    by_openssl.size = EVP_EncodeBlock((uint8_t *)room, (const uint8_t *)bytes.data, bytes.size);
    REQUIRE(same_bytes(&encoded, &by_openssl));
    check_decodes_to(decode_base64, &encoded, bytes);

    buffer_add_string(&url, "data:;base64,");
    url_add_path(&url, buffer_span(&encoded));
    check_decodes_to(decode_url, &url, bytes);

    url.size = 0;
    buffer_add_string(&url, "data:,");
    url_add_path(&url, bytes);
    check_decodes_to(decode_url, &url, bytes);
}

static void
check_file_name(struct span given)
{
    char name[FILE_NAME_MAX + 1], again[FILE_NAME_MAX + 1];

    if (!utf8_valid(given) || file_name_clean(given, name))
        return;

    REQUIRE(name[0] && strcmp(name, ".") != 0 && strcmp(name, "..") != 0);
    REQUIRE(!strpbrk(name, "/\\") && utf8_valid(span_of(name)));
    for (const char *byte = name; *byte; byte++)
        REQUIRE(!iscntrl((unsigned char)*byte));
    REQUIRE(!file_name_clean(span_of(name), again) && strcmp(name, again) == 0);
}

void
fuzz(struct span input)
{
    check_decoding(input);
    check_round_trips(span_first(input, 64));
    check_file_name(input);
}
