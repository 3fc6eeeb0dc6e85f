#include "mesh_files.h"

#define LOOP "outer loop vertex 0 0 0 vertex 1 0 0 vertex 0 1 0 endloop "

static void assert_wedge(hw_arena *arena, const char *path) {
    hw_mesh mesh = hw_read_mesh(hw_arena_task(arena), arena, path);
    assert_true(mesh.vertex_count == 4 && mesh.triangle_count == 4);
    assert_near(hw_mesh_volume(&mesh), 1, 1e-15);
}

TASK_TEST(ascii_and_binary_agree) {
    assert_wedge(arena, MESH_FIXTURES "wedge.stl");
    assert_wedge(arena, MESH_FIXTURES "wedge_binary.stl");
}

TASK_TEST(binary_sizes_are_checked) {
    hw_bytes good = hw_read_file(arena, MESH_FIXTURES "wedge_binary.stl");
    assert_wedge(arena,
                 write_mesh_bytes(arena, "padded.stl", (hw_bytes){good.data, good.size + 7}));
    assert_unreadable(task,
                      write_mesh_bytes(arena, "cut.stl", (hw_bytes){good.data, good.size - 1}),
                      HW_ERROR_INPUT, "declares 4 triangles and the file holds 3");
    char *data = (char *)good.data;
    data[80] = 0;
    assert_wedge(arena, write_mesh_bytes(arena, "uncounted.stl", good));
    data[80] = 3;
    assert_wedge(arena, write_mesh_bytes(arena, "undercounted.stl", good));
    memcpy(data + 96, &(float){NAN}, sizeof(float));
    assert_unreadable(task, write_mesh_bytes(arena, "nan.stl", good), HW_ERROR_INPUT,
                      "not a finite position");
}

TASK_TEST(every_spelling_gives_the_same_triangle) {
    const char *texts[] = {
        "solid a facet normal 0 0 1 " LOOP "endfacet endsolid a",
        "\xef\xbb\xbf SOLID\r\nFACET NORMAL 0 0 1\r\nOUTER LOOP\r\nVERTEX 0 0 0\r\nVERTEX\t1E0 0 "
        "0\r\n"
        "VERTEX 0 +1 0\r\nENDLOOP\r\nENDFACET\r\nENDSOLID\r\n\x1a",
        "solid vertex colours\nendsolid vertex colours\nsolid\nfacet normal nan nan nan\n" LOOP
        "endfacet\nend solid\n",
    };
    for (size_t i = 0; i < HW_COUNT_OF(texts); i++) {
        const hw_mesh *mesh = read_mesh_text(arena, "a.STL", texts[i]).parts->mesh;
        assert_int_equal(mesh->triangle_count, 1);
        assert_point(hw_face_normal(mesh, 0), 0, 0, 1);
    }
}

TASK_TEST(a_facet_may_be_a_concave_polygon) {
    const char *dart =
        "solid\nfacet outer loop vertex 0 0 0 vertex 2 1 0 vertex 0 2 0 vertex 1 1 0 "
        "endloop endfacet\nendsolid";
    assert_near(hw_mesh_area(read_mesh_text(arena, "a.stl", dart).parts->mesh), 1, 0);
}

TASK_TEST(a_large_file_keeps_every_digit_and_shares_vertices) {
    hw_mesh torus = make_torus(arena, 1, 0.3, 40);
    hw_text text = {.arena = arena};
    hw_append(&text, "solid\n");
    for (size_t i = 0; i < 3 * torus.triangle_count; i++) {
        hw_append(&text, i % 3 ? "vertex " : "facet normal 0 0 0\nouter loop\nvertex ");
        hw_append_vec3(&text, hw_corner(&torus, i / 3, (int)(i % 3)));
        hw_append(&text, i % 3 < 2 ? "\n" : "\nendloop\nendfacet\n");
    }
    hw_append(&text, "endsolid\n");
    const hw_mesh *mesh = read_mesh_text(arena, "a.stl", hw_text_string(&text)).parts->mesh;
    assert_int_equal(mesh->vertex_count, torus.vertex_count);
    assert_int_equal(mesh->triangle_count, torus.triangle_count);
    assert_near(hw_mesh_volume(mesh), hw_mesh_volume(&torus), 0);
}

TASK_TEST(bad_files_say_where_and_why) {
    const char *cases[][2] = {
        {"<html>Not found</html>", "not an STL file"},
        {"solid\nendsolid\n", "no triangles"},
        {"solid\nfacet " LOOP "endfacet\n", "truncated"},
        {"solid a\nendsolid a\nsolid b\nfacet " LOOP "endfacet\n", "truncated"},
        {"solid\nfacet\nvertex 0 0 0\nvertex 1 0 0\nendloop", "line 5: expected \"vertex\""},
        {"solid\nvertex 0 0 0 vertex 1 0 0 vertex 0 1 0 7", "expected \"endloop\""},
        {"solid\nfacet\nvertex 0,5 0 0", "decimal points"},
        {"solid\nfacet\nvertex 0 nan 0", "line 3: expected a finite coordinate"},
    };
    for (size_t i = 0; i < HW_COUNT_OF(cases); i++) {
        assert_text_unreadable(arena, "bad.stl", cases[i][0], cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ascii_and_binary_agree),
        cmocka_unit_test(binary_sizes_are_checked),
        cmocka_unit_test(every_spelling_gives_the_same_triangle),
        cmocka_unit_test(a_facet_may_be_a_concave_polygon),
        cmocka_unit_test(a_large_file_keeps_every_digit_and_shares_vertices),
        cmocka_unit_test(bad_files_say_where_and_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
