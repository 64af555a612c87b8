/* JSON in this file is written with ' for ". */

#include "schema/schema.h"

#include "generate.h"
#include "json/scan.h"

#define TOO_SLOW "would take too long to check against the schema."

static struct buffer
requoted(const char *text)
{
    struct buffer copy = {0};

    for (; *text; text++)
        buffer_add_byte(&copy, *text == '\'' ? '"' : *text);
    buffer_string(&copy);
    return copy;
}

static json_t *
load(const char *text)
{
    AUTO_BUFFER struct buffer json = requoted(text);
    json_t *tree = parse_json(buffer_span(&json), NULL);

    need(tree != NULL, text);
    return tree;
}

/* `expected` is the arguments to pass on, or the end of the sentence that refuses them. */
static void
gives(const char *schema_text, const char *arguments_text, const char *expected_text)
{
    AUTO_BUFFER struct buffer arguments = requoted(arguments_text);
    AUTO_BUFFER struct buffer expected = requoted(expected_text);
    AUTO_BUFFER struct buffer out = {0};
    json_auto_t *schema = load(schema_text);
    bool fits = schema_supported(schema, &out) &&
                schema_check_arguments(schema, buffer_span(&arguments), &out);

    if (fits != (expected.data[0] == '{'))
        buffer_add_string(&out, " (wrong verdict)");

    size_t start = !fits && out.size > expected.size ? out.size - expected.size : 0;
    is(span_after(buffer_span(&out), start), expected.data, schema_text);
}

/* For the schema of one argument, "a": a value that fits, and one that does not. */
static void
divides(const char *schema, const char *good, const char *bad, const char *sentence)
{
    AUTO_BUFFER struct buffer whole = {0};
    AUTO_BUFFER struct buffer arguments = {0};

    buffer_printf(&whole, "{'properties':{'a':%s},'required':['a']}", schema);
    buffer_printf(&arguments, "{'a':%s}", good);
    gives(buffer_string(&whole), buffer_string(&arguments), buffer_string(&arguments));

    arguments.size = 0;
    buffer_printf(&arguments, "{'a':%s}", bad);
    gives(buffer_string(&whole), buffer_string(&arguments), sentence);
}

static void
unsupported(const char *text, const char *expected_text)
{
    AUTO_BUFFER struct buffer expected = requoted(expected_text);
    AUTO_BUFFER struct buffer problem = {0};
    json_auto_t *schema = load(text);

    if (schema_supported(schema, &problem))
        problem.size = 0;
    contains(buffer_span(&problem), expected.data, text);
}

static void
test_top_level(void)
{
    const char *tool = "{'type':'object','properties':{'path':{'type':'string'},'n':{'type':"
                       "'integer'}},'required':['path'],'additionalProperties':false}";

    gives(tool, " { 'n' : null , 'path' : 'a b' } ", "{'path':'a b'}");
    gives(tool, "{'path':1}", "Argument 'path' must be a string, not a number.");
    gives(tool, "{'path':null}", "Argument 'path' must be a string, not null.");
    gives(tool, "{}", "Argument 'path' is required.");
    gives(tool, "{'pth':'a'}", "Unknown argument 'pth'.");
    gives(tool, "{'path':'a','pth':null}", "Unknown argument 'pth'.");
    gives(tool, "{'path\\u0000':'a'}", "Unknown argument 'path\\u0000'.");
    gives(tool, "{'path':'a','p\\u0061th':'b'}", "Argument 'path' is repeated.");
    gives(tool, "[]", "The arguments must be an object, not an array.");
    gives(tool, "{", "are not valid JSON: unexpected end of input at line 1, column 2.");
    gives("{}", "{'a':[ 1.10, null ],'b':null}", "{'a':[1.10,null]}");
    gives("{'$ref':'#/$defs/a','$defs':{'a':{'allOf':[{'required':['v']}]}}}",
          "{'v':null,'w':null}", "{'v':null}");
}

static void
test_scalars(void)
{
    divides("{'type':['string','null']}", "null", "true", "a string or null, not a boolean.");
    divides("{'type':'integer'}", "1.20e1", "1.000000000000000000001", "integer, not a fraction.");
    divides("{'enum':['x',1,null]}", "1.0", "true", "must be one of ['x', 1, null].");
    divides("{'const':{'x':[1],'y':'é'}}", "{'y':'\\u00e9','x':[1]}", "{'x':[1,1],'y':'é'}",
            "must be {'x': [1], 'y': '\\u00E9'}.");
    divides("{'const':9007199254740993}", "9007199254740993", "9007199254740992", "740993.");
    divides("{'minimum':0.1}", "0.1", "0.09999999999999999999", "must be at least 0.1.");
    divides("{'maximum':10}", "'a string'", "1e999", "must be at most 10.");
    divides("{'exclusiveMinimum':0}", "1e-999", "-0", "must be greater than 0.");
    divides("{'exclusiveMaximum':-5}", "-5.5", "-5", "must be less than -5.");
    divides("{'multipleOf':0.01}", "19.99", "19.999", "must be a multiple of 0.01.");
    divides("{'multipleOf':3}", "3e400", "100000000000000000000000", "must be a multiple of 3.");
    divides("{'minLength':1}", "'\\u0000'", "''", "must have at least 1 character.");
    divides("{'maxLength':2}", "'😀\\ud83d\\ude00'", "'abc'", "must have at most 2 characters.");
    divides("{'pattern':'^.$'}", "'é'", "'a\\n'", "must match the pattern '^.$'.");
    divides("{'pattern':'\\\\u0062'}", "'a\\u0000b'", "''", "pattern '\\\\u0062'.");
}

static void
test_containers(void)
{
    divides("{'items':{'properties':{'b':{'type':'null'}}}}", "[{},{'b':null}]", "[{},{'b':1}]",
            "Argument 'a[1].b' must be null, not a number.");
    divides("{'prefixItems':[true],'items':false}", "[1]", "[1,2]", "'a[1]' must be left out.");
    divides("{'minItems':2}", "[1,[]]", "[[1,2]]", "must have at least 2 items.");
    divides("{'maxItems':0}", "[]", "[0]", "must have at most 0 items.");
    divides("{'uniqueItems':true}", "[1,'1',true,[1],[[1]],10,-1,{'1':1},null]",
            "[{'x':1,'y':['é']},2,{'y':['\\u00e9'],'x':1.0}]", "the same item twice.");
    divides("{'patternProperties':{'^n':{'type':'number'}},'additionalProperties':false}",
            "{'n1':1}", "{'m':1}", "Unknown argument 'a.m'.");
    divides("{'properties':{'n':true},'patternProperties':{'n':{'minimum':1}}}", "{'n':1}",
            "{'n':0}", "'a.n' must be at least 1.");
    divides("{'additionalProperties':{'type':'number'}}", "{'':1}", "{'':[]}", "not an array.");
    divides("{'propertyNames':{'maxLength':1}}", "{'x':1}", "{'xy':1}", "that is not allowed.");
    divides("{'required':['b','cc','a']}", "{'cc':1,'a':1,'b':null}", "{'b':1,'cc':1}",
            "'a.a' is required.");
    divides("{'minProperties':2}", "{'x':1,'y':1}", "{'x':1,'x':1}", "'a.x' is repeated.");
    divides("{'maxProperties':1}", "{'x':1}", "{'x':1,'y':1}", "must have at most 1 member.");
}

static void
test_combinations(void)
{
    divides("{'allOf':[{'minimum':1},{'maximum':2}]}", "2", "3", "must be at most 2.");
    divides("{'anyOf':[{'type':'null'},{'const':1}]}", "1", "2", "null'}, {'const': 1}].");
    divides("{'oneOf':[{'minimum':1},true]}", "0", "1", "exactly one of [{'minimum': 1}, true].");
    divides("{'not':{'const':1}}", "2", "1", "must not fit {'const': 1}.");
    divides("{'if':{'minimum':0},'then':{'const':1},'else':{'const':-1}}", "-1", "2", "must be 1.");
    divides("{'not':{'properties':{'x':{'const':1}}}}", "{'x':2}", "{'x':2,'x':1}", "is repeated.");
    divides("{'type':'array','items':{'$ref':'#/properties/a'}}", "[[[]]]", "[[1]]",
            "'a[0][0]' must be an array, not a number.");
    gives("{'$defs':{'a/b c':[false]},'properties':{'a':{'$ref':'#/$defs/a~1b%20c/0'}}}", "{'a':1}",
          "must be left out.");
    gives("{'not':{'$ref':'#'}}", "{}", "the schema recurses too deeply.");
}

static void
test_hostile_values(void)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_add_string(&text, "{'a':'");
    add_repeated(&text, "a", 200000);
    buffer_add_string(&text, "!x'}");
    gives("{'properties':{'a':{'not':{'pattern':'[a-z]*x$y'}}}}", "{'a':'b'}", "{'a':'b'}");
    gives("{'properties':{'a':{'not':{'pattern':'[a-w]+x'}}}}", buffer_string(&text), TOO_SLOW);
    gives("{'properties':{'a':{'pattern':'^(a+)+$'}}}",
          "{'a':'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!'}", TOO_SLOW);

    text.size = 0;
    add_repeated(&text, "{'a':", 60);
    buffer_printf(&text, "'%10000s'", "");
    add_repeated(&text, "}", 60);
    gives("{'additionalProperties':{'allOf':[{'$ref':'#'},{'$ref':'#'}]}}", buffer_string(&text),
          TOO_SLOW);

    text.size = 0;
    buffer_add_byte(&text, '{');
    add_repeated(&text, "'':null,", 65536);
    buffer_add_string(&text, "'a':1}");
    gives("{}", buffer_string(&text), "The arguments must have at most 65536 members.");

    text.size = 0;
    buffer_add_string(&text, "{'a':[0");
    for (int i = 1; i < 100000; i++)
        buffer_printf(&text, ",%d", i);
    buffer_add_string(&text, "]}");
    gives("{'properties':{'a':{'uniqueItems':true,'items':{'type':'integer','minimum':0}}}}",
          buffer_string(&text), buffer_string(&text));
}

static void
test_support(void)
{
    gives("{'$id':'a','$schema':'b','title':'c','x-d':1,'properties':{'contains':{'format':'e'}}}",
          "{'contains':1}", "{'contains':1}");
    unsupported("[]", "a schema must be an object");
    unsupported("{'requird':['a']}", "unsupported keyword 'requird'");
    unsupported("{'items':{'anyOf':[{'contains':{}}]}}", "unsupported keyword 'contains'");
    unsupported("{'$ref':'#/default','default':{'$id':'a'}}", "unsupported keyword '$id'");
    unsupported("{'$ref':'other.json'}", "'$ref' must be a pointer");
    unsupported("{'$ref':'#/$defs/missing'}", "'$ref' must be a pointer");
    unsupported("{'type':'str'}", "'type' must be");
    unsupported("{'type':[]}", "'type' must be");
    unsupported("{'required':true}", "'required' must be an array of strings");
    unsupported("{'items':[{}]}", "'items' must be a schema");
    unsupported("{'properties':{'a':'string'}}", "'properties' must be an object of schemas");
    unsupported("{'exclusiveMinimum':true}", "'exclusiveMinimum' must be a number");
    unsupported("{'minLength':-1}", "'minLength' must be");
    unsupported("{'multipleOf':0}", "'multipleOf' must be");
    unsupported("{'pattern':'('}", "'pattern' must be a valid regular expression");
    unsupported("{'patternProperties':{'(':true}}", "'patternProperties' must be");
}

/* The same value, as jansson spells it, equals a constant and repeats an item. */
static bool
equality_ignores_spelling(void)
{
    AUTO_BUFFER struct buffer value = {0};
    AUTO_BUFFER struct buffer arguments = {0};
    AUTO_BUFFER struct buffer out = {0};

    generate_value(&value, 2);
    json_t *tree = parse_json(buffer_span(&value), NULL);
    char *respelt = json_dumps(tree, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    buffer_printf(&arguments, "{\"a\":[%s,%s]}", buffer_string(&value), respelt);
    free(respelt);

    json_auto_t *schema = json_pack("{s{s{s{so}s{sb}}}}", "properties", "a", "items", "const", tree,
                                    "not", "uniqueItems", true);
    return schema_check_arguments(schema, buffer_span(&arguments), &out);
}

static bool
passes_on_only_json(void)
{
    AUTO_BUFFER struct buffer arguments = generate_suspect();
    AUTO_BUFFER struct buffer out = {0};
    json_auto_t *schema = load("{'additionalProperties':{'$ref':'#'},'items':{'$ref':'#'},"
                               "'uniqueItems':true,'maxLength':30,'maximum':100}");

    buffer_add_byte(&out, '>');
    bool fits = schema_check_arguments(schema, buffer_span(&arguments), &out);
    REQUIRE(out.data[0] == '>' && utf8_valid(buffer_span(&out)));
    return fits ? jtext_valid(span_after(buffer_span(&out), 1), NULL)
                : out.data[out.size - 1] == '.';
}

int
main(void)
{
    test_top_level();
    test_scalars();
    test_containers();
    test_combinations();
    test_hostile_values();
    test_support();
    property(equality_ignores_spelling, 2000, "equality ignores spelling");
    property(passes_on_only_json, 3000, "damaged arguments give JSON or a sentence");
    return done_testing();
}
