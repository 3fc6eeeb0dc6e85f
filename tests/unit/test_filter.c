#include "hullwright/hullwright.h"
#include "scene/filter.h"
#include "support.h"

enum { ENTITIES = 6, LINKS = 2, ENTITIES_IN_FILE = 3, ROUNDS = 300 };

static hw_link_ref ref_at(size_t index) {
    return (hw_link_ref){index / LINKS, index % LINKS};
}

static bool has(hw_link_set set, hw_link_ref ref) {
    for (size_t i = 0; i < set.count; i++) {
        if (set.items[i].entity == ref.entity && set.items[i].link == ref.link) {
            return true;
        }
    }
    return false;
}

static bool avoids(const hw_scene *scene, hw_link_ref a, hw_link_ref b) {
    for (size_t i = 0; i < scene->filter_count; i++) {
        const hw_filter *filter = &scene->filters[i];
        bool same_file = a.entity / ENTITIES_IN_FILE == b.entity / ENTITIES_IN_FILE;
        if (has(filter->first, a) && same_file && has(filter->second, b) != filter->inverted) {
            return true;
        }
    }
    return false;
}

static hw_link_set some_links(hw_arena *arena, size_t first_entity, uint64_t bits) {
    hw_link_ref *items = HW_ALLOC(arena, hw_link_ref, (size_t)ENTITIES_IN_FILE * LINKS);
    size_t count = 0;
    for (size_t i = 0; i < (size_t)ENTITIES_IN_FILE * LINKS; i++) {
        items[count] = ref_at(first_entity * LINKS + i);
        count += bits >> i & 1;
    }
    return (hw_link_set){items, count};
}

static hw_scene random_scene(hw_arena *arena, uint64_t seed) {
    hw_scene scene = hw_default_scene();
    for (size_t e = 0; e < ENTITIES; e++) {
        hw_entity entity = {.links = HW_ALLOC_ZERO(arena, hw_link, LINKS), .link_count = LINKS};
        for (size_t i = 0; i < LINKS; i++) {
            entity.links[i].collision_geom_count = e + i > 0;
        }
        hw_append_entity(arena, &scene, &entity);
    }
    for (uint64_t i = 0; i < seed % 6; i++) {
        uint64_t bits = hw_hash_integer(8 * seed + i);
        size_t first = (bits & 1) * ENTITIES_IN_FILE;
        hw_append_filter(arena, &scene,
                         (hw_filter){some_links(arena, first, bits >> 8),
                                     some_links(arena, first, bits >> 16), bits & 2, first,
                                     ENTITIES_IN_FILE});
    }
    return scene;
}

TASK_TEST(groups_agree_with_a_search_of_every_filter) {
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        hw_scene scene = random_scene(arena, seed);
        hw_link_groups groups = hw_group_links(arena, &scene);
        size_t count = 0;
        for (size_t i = 0; i < (size_t)ENTITIES * LINKS; i++) {
            for (size_t k = 0; k < i; k++) {
                hw_link_ref a = ref_at(i), b = ref_at(k);
                bool expected = k > 0 && (avoids(&scene, a, b) || avoids(&scene, b, a));
                assert_int_equal(hw_is_filtered(&groups, a, b), expected);
                count += expected;
            }
        }
        assert_int_equal(hw_filtered_pairs(arena, &groups).count, count);
        assert_true((double)count <= groups.most_pairs);
    }
}

TASK_TEST(an_inverted_group_acts_within_its_own_file) {
    hw_context *own = hw_context_create(NULL);
    hw_scene *scene;
    assert_int_equal(hw_scene_create(own, &scene), HW_OK);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(hw_scene_add_stage(
                             own, scene, SOURCE_DIR "/tests/data/physics/environments.usda", NULL),
                         HW_OK);
    }
    hw_link_groups groups = hw_group_links(arena, scene);
    hw_link_pairs pairs = hw_filtered_pairs(arena, &groups);
    assert_int_equal(pairs.count, 2);
    assert_true(pairs.items[1].first.entity == 3 && pairs.items[1].second.entity == 4);
    hw_free(scene);
    hw_context_destroy(own);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_agree_with_a_search_of_every_filter),
        cmocka_unit_test(an_inverted_group_acts_within_its_own_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
