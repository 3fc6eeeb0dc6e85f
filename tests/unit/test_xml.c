#include "base/xml.h"
#include "support.h"

#define DECLARATION "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"

static const char *printed(const hw_xml *root) {
    hw_stream file = {{root->arena}};
    hw_xml_print(&file, root);
    return hw_text_string(&file.text);
}

static hw_xml *parse(hw_arena *arena, const char *text) {
    return hw_xml_parse(arena, (hw_bytes){text, strlen(text)}, "file.xml");
}

static void parse_text(hw_task *task, void *text) {
    parse(hw_scratch_begin(task), text);
}

TASK_TEST(finds_elements_with_their_lines) {
    const hw_xml *root = parse(arena, "<a>\r\n<b x='1 &amp; 2'/><!-- c -->\r\n<c/><b x='3'/></a>");
    const hw_xml *first = hw_xml_child(root, "b");
    assert_string_equal(hw_xml_get(first, "x"), "1 & 2");
    assert_string_equal(hw_xml_next(first, NULL)->name, "c");
    assert_int_equal(hw_xml_next(first, "b")->line, 3);
    assert_null(hw_xml_get(hw_xml_child(hw_xml_child(root, "none"), "b"), "x"));
}

TASK_TEST(prints_back_what_it_read) {
    const char *text = DECLARATION "<!-- licence -->\n"
                                   "<robot xmlns:x=\"u\">\n"
                                   "  <?editor fold?>\n"
                                   "  <x:plugin>\n"
                                   "    <rate>1 &#60; \"2\"\n<unit/></rate>\n"
                                   "  </x:plugin>\n"
                                   "</robot>\n";
    assert_string_equal(printed(parse(arena, text)), text);
}

TASK_TEST(builds_and_edits_a_tree) {
    hw_xml *root = hw_xml_root(arena, "a");
    hw_xml *first = hw_xml_add(root, "first");
    hw_xml *gone = hw_xml_add(root, "gone");
    hw_xml *last = hw_xml_add(root, "last");
    hw_xml_remove(gone);
    hw_xml_move_before(last, first);
    hw_xml_set(last, "name", "old");
    hw_xml_set(last, "name", "\"<");
    hw_xml_set_vec3(first, "v", hw_v3(-0.0, 0.1 + 0.2, 1e300));
    assert_string_equal(
        printed(root),
        DECLARATION "<a>\n  <last name=\"&#34;&#60;\"/>\n  <first v=\"0 0.3 1e+300\"/>\n</a>\n");
}

TASK_TEST(follows_the_encoding) {
    const char *latin = "<?xml version='1.0' encoding='ISO-8859-1'?><a n='\xe9'/>";
    assert_string_equal(hw_xml_get(parse(arena, latin), "n"), "\xc3\xa9");
    const char *marked = "\xef\xbb\xbf<?xml version='1.0' encoding='UTF-16'?><a n='\xc3\xa9'/>";
    assert_string_equal(hw_xml_get(parse(arena, marked), "n"), "\xc3\xa9");
}

TASK_TEST(refuses_bad_documents) {
    assert_fails(task, parse_text, "<a>\n<b></a>", HW_ERROR_INPUT, "file.xml: line 2");
    assert_fails(task, parse_text, "<a><!-- caf\xe9 --></a>", HW_ERROR_INPUT, "not UTF-8");
    assert_fails(task, parse_text, "<a><!-- a -- b --></a>", HW_ERROR_INPUT, "column 13");
    assert_fails(task, parse_text, "\n<?xml version='1.0'?><a/>", HW_ERROR_INPUT, "blank line");
    assert_fails(task, parse_text, "<?xml version='1.0' encoding='gb2312'?><a/>", HW_ERROR_INPUT,
                 "save the file as UTF-8");
    assert_fails(task, parse_text, "", HW_ERROR_INPUT, "no element");
    assert_fails(task, parse_text, "<!DOCTYPE a [<!ENTITY e SYSTEM 'other.xml'>]><a>&e;</a>",
                 HW_ERROR_INPUT, "external entity");
    hw_text deep = {.arena = arena};
    for (int64_t i = 0; i <= hw_task_config(task)->limits.max_nesting; i++) {
        hw_append(&deep, "<a>");
    }
    assert_fails(task, parse_text, hw_text_string(&deep), HW_ERROR_LIMIT, "max_nesting");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_elements_with_their_lines),
        cmocka_unit_test(prints_back_what_it_read),
        cmocka_unit_test(builds_and_edits_a_tree),
        cmocka_unit_test(follows_the_encoding),
        cmocka_unit_test(refuses_bad_documents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
