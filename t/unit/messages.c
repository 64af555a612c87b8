/* A job's spec, with the codec beneath it, and a refusal. */

#include "tap.h"

#include "protocol/refusal.h"
#include "protocol/spec.h"

#define OWNER                                                                                      \
    "\"id\":\"1\",\"surface\":\"exec\",\"scope\":\"s\",\"user\":\"u\",\"workspace\":\"\","         \
    "\"app\":\"a\""

static bool
is_text(const char *got, const char *expected)
{
    return got && strcmp(got, expected) == 0;
}

static bool
every_member_survives(void)
{
    AUTO_BUFFER struct buffer text = {0};
    json_auto_t *tools = json_pack("[s]", "read");
    json_auto_t *env = json_pack("{s:s}", "A", "1");
    json_auto_t *databases = json_pack("[{s:i}]", "id", 1);
    struct input_file files[] = {{"a"}, {"b", ENCODING_DATA_URL, {5, 6}}};
    struct host_folder mounts[] = {{"/m", ""}};
    struct job_spec got, spec = {
                             .id = "id",
                             .surface = "mcp",
                             .scope = "scope",
                             .user = "\"é\"\n",
                             .workspace = "w",
                             .app = "app",
                             .language = "r",
                             .script = "a.R",
                             .session = "s",
                             .sandbox = "box",
                             .sandbox_is_default = true,
                             .time_ms = INT64_MAX,
                             .params = {1, 2},
                             .input = {0, 4},
                             .files = {files, 2},
                             .tools = tools,
                             .env = env,
                             .databases = databases,
                             .mounts = {mounts, 1},
                             .app_folder = {"/apps", "app"},
                             .artifacts = {{"/saved", "ada"}, "/url/", 7},
                             .format = TABLE_MARKDOWN,
                             .stream = true,
                         };

    spec_encode(&spec, &text);
    REQUIRE(spec_decode(&got, buffer_span(&text)));
    REQUIRE(is_text(got.id, "id") && is_text(got.surface, "mcp") && is_text(got.scope, "scope"));
    REQUIRE(is_text(got.user, spec.user) && is_text(got.workspace, "w") && is_text(got.app, "app"));
    REQUIRE(is_text(got.language, "r") && is_text(got.script, "a.R") && is_text(got.session, "s"));
    REQUIRE(is_text(got.sandbox, "box") && got.sandbox_is_default && got.time_ms == INT64_MAX);
    REQUIRE(got.params.offset == 1 && got.params.size == 2);
    REQUIRE(got.input.offset == 0 && got.input.size == 4);
    REQUIRE(got.files.count == 2 && got.files.items[0].encoding == ENCODING_UTF8);
    REQUIRE(is_text(got.files.items[1].name, "b") &&
            got.files.items[1].encoding == ENCODING_DATA_URL);
    REQUIRE(got.files.items[1].content.offset == 5 && got.files.items[1].content.size == 6);
    REQUIRE(json_equal(got.tools, tools) && json_equal(got.env, env));
    REQUIRE(json_equal(got.databases, databases));
    REQUIRE(got.mounts.count == 1 && is_text(got.mounts.items[0].base, "/m"));
    REQUIRE(is_text(got.mounts.items[0].beneath, "") && is_text(got.app_folder.beneath, "app"));
    REQUIRE(is_text(got.artifacts.folder.base, "/saved") && is_text(got.artifacts.url, "/url/"));
    REQUIRE(got.artifacts.keep_ms == 7 && got.format == TABLE_MARKDOWN && got.stream);
    spec_free(&got);
    return true;
}

static bool
decodes(struct span text)
{
    struct job_spec spec;
    bool is_decoded = spec_decode(&spec, text);

    spec_free(&spec);
    return is_decoded;
}

static void
test_specs(void)
{
    static const char *const malformed[] = {
        "\"user\":1",
        "\"user\":null",
        "\"user\":\"a\\u0000b\"",
        "\"timeMs\":-1",
        "\"timeMs\":1.5",
        "\"timeMs\":\"1\"",
        "\"timeMs\":9223372036854775808",
        "\"format\":-1",
        "\"stream\":1",
        "\"params\":[]",
        "\"params\":{\"size\":-1}",
        "\"files\":{}",
        "\"files\":[1]",
        "\"files\":[{\"name\":\"a\"},{}]",
        "\"appFolder\":{\"base\":\"/\"}",
    };
    AUTO_BUFFER struct buffer text = {0};
    struct job_spec spec;

    ok(every_member_survives(), "every member of a spec survives the trip");

    ok(spec_decode(&spec, span_of("{" OWNER ",\"unknown\":1}")) && !spec.session && !spec.tools &&
           !spec.app_folder.base && spec.files.count == 0,
       "an absent member is zero, and an unknown one is passed over");
    spec_encode(&spec, &text);
    is(buffer_span(&text), "{" OWNER "}", "a member that is zero is left out, but not empty text");
    spec_free(&spec);

    ok(!decodes(NO_BYTES) && !decodes(BYTES("[]")) && !decodes(BYTES("{" OWNER)),
       "a spec is a whole object");
    ok(!decodes(BYTES("{\"id\":\"1\",\"surface\":\"exec\"}")), "and has an owner");
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        text.size = 0;
        buffer_printf(&text, "{" OWNER ",%s}", malformed[i]);
        ok(!decodes(buffer_span(&text)), malformed[i]);
    }

    is(slice_at(BYTES("abcd"), (struct place){2, UINT64_MAX}), "cd", "a place ends with the body");
    is(slice_at(BYTES("abcd"), (struct place){UINT64_MAX, 2}), "", "and is empty beyond it");
}

static bool
is_refusal(uint32_t status, struct span payload)
{
    AUTO_FRAME struct frame frame = {.id = status};
    struct refusal refusal;

    buffer_add(&frame.payload, payload);
    return refusal_decode(&refusal, &frame);
}

static void
check_trip(struct refusal refusal, const char *printed, const char *name)
{
    AUTO_FRAME struct frame frame = {.id = refusal.status};
    AUTO_BUFFER struct buffer text = {0};
    struct refusal got;

    refusal_encode(&refusal, &frame.payload);
    if (refusal_decode(&got, &frame) && got.status == refusal.status)
        refusal_add_json(&text, &got);
    is(buffer_span(&text), printed, name);
}

static void
test_refusals(void)
{
    check_trip((struct refusal){599, "busy", BYTES("a\0\"b")},
               "{\"ok\":false,\"errorCode\":\"busy\",\"error\":\"a\\u0000\\\"b\"}",
               "a refusal's message may hold a NUL");
    check_trip((struct refusal){400, "bad", NO_BYTES, BYTES("[1]")},
               "{\"ok\":false,\"errorCode\":\"bad\",\"error\":\"\",\"issues\":[1]}",
               "its issues stay JSON");

    ok(is_refusal(400, BYTES("c\0\0m")) && !is_refusal(399, BYTES("c\0\0m")) &&
           !is_refusal(600, BYTES("c\0\0m")),
       "its status is an error of HTTP");
    ok(!is_refusal(400, NO_BYTES) && !is_refusal(400, BYTES("c")) &&
           !is_refusal(400, BYTES("c\0[]")),
       "it has three parts");
    ok(!is_refusal(400, BYTES("c\0[1\0m")), "issues that are not JSON are malformed");
}

int
main(void)
{
    test_specs();
    test_refusals();
    return done_testing();
}
