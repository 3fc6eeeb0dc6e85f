// Bodies, joints and couplings from USD, against answers worked out from the UsdPhysics schema.
#include "scene/filter.h"
#include "scene/inertial.h"
#include "scene/kinematics.h"
#include "scene_support.h"

static const double DEGREE = HW_PI / 180;

TASK_TEST(grams_and_centimetres_with_y_up_become_si) {
    hw_scene scene = load_stage(arena, "units");
    assert_vec3_near(scene.gravity, 0, 0, -1.62);
    assert_close(scene.timestep, 0.005);
    const hw_link *base = link_named(&scene, "/Base"), *arm = link_named(&scene, "/Arm");
    assert_vec3_near(base->world.pos, 1, -3, 2);
    assert_vec3_near(base->linear_velocity, 0, 0, 0.5);
    assert_vec3_near(base->angular_velocity, HW_PI, 0, 0);
    assert_vec3_near(base->collision_geoms->size, 0.05, 0.05, 0.05);
    assert_close(base->collision_geoms->density, 2000);
    assert_true(hw_link_needs_weighing(base) && !hw_link_needs_weighing(arm));
    assert_close(arm->authored.mass, 0.5);
    assert_close(scene.entities->mass_unit, 0.001);
    assert_vec3_near(arm->authored.centre, 0.01, 0.02, 0.03);
    assert_close(arm->authored.inertia[1][1], 0.003);
}

TASK_TEST(angular_values_are_converted_from_degrees_once) {
    hw_scene scene = load_stage(arena, "units");
    const hw_joint *joint = joint_named(&scene, "/Hinge");
    const hw_dof *dof = joint->dofs;
    assert_close(dof->limit.low, -HW_PI / 2);
    assert_close(dof->limit.high, HW_PI / 4);
    assert_close(dof->drive.kp, 1 / DEGREE);
    assert_close(dof->drive.kv, 2 / DEGREE);
    assert_close(dof->drive.force_range.high, 3);
    assert_close(dof->drive.target, HW_PI / 6);
    assert_close(dof->drive.target_velocity, HW_PI / 2);
    assert_close(dof->max_velocity, 2 * HW_PI);
    assert_close(dof->armature, 1);
    assert_close(dof->stiffness, 1 / DEGREE);
    assert_close(dof->damping, 4);
    assert_close(dof->frictionloss, 0.25);
    assert_true(dof->soft_limit && !dof->soft_limit_damping && dof->friction_is_coefficient);
    assert_close(joint->break_force, 1);
    assert_true(isinf(joint->break_torque));
}

TASK_TEST(linear_values_take_the_stage_units) {
    hw_scene scene = load_stage(arena, "units");
    const hw_dof *dof = joint_named(&scene, "/Slide")->dofs;
    assert_vec3_near(dof->axis, 0, 0, 1);
    assert_close(dof->limit.low, -0.1);
    assert_close(dof->drive.kp, 1);
    assert_close(dof->drive.kv, 2);
    assert_close(dof->drive.target, 0.05);
    assert_close(dof->drive.force_range.high, 0);
    assert_close(dof->armature, 3);
    assert_close(dof->frictionloss, 1);
    assert_close(dof->stiffness, 4);
    assert_close(dof->damping, 5);
    assert_true(!dof->soft_limit && dof->soft_limit_damping && !dof->friction_is_coefficient);
}

TASK_TEST(options_replace_units_and_candidates) {
    hw_options options = hw_default_options();
    options.physics.meters_per_unit = 1;
    options.physics.up_axis = HW_UP_AXIS_Z;
    const char *names[] = {"absent", "physics:lowerLimit", "physxJoint:armature"};
    options.physics.joint_armature_attr_candidates = (hw_string_list){names, 3};
    hw_scene scene = load_fixture(arena, "units", &options, HW_USD_WHOLE_STAGE);
    assert_vec3_near(link_named(&scene, "/Base")->world.pos, 100, 200, 300);
    assert_close(joint_named(&scene, "/Hinge")->dofs->armature, -0.09);
}

static const hw_inertial *weigh(const hw_scene *scene, const char *link) {
    hw_resolve_masses(entity_with(scene, link));
    return &link_named(scene, link)->inertial;
}

TASK_TEST(mass_beats_density_and_parents_beat_children) {
    hw_scene scene = load_stage(arena, "mass");
    assert_close(weigh(&scene, "/Default")->mass, 8000);
    assert_close(weigh(&scene, "/FromMaterial")->mass, 80);
    assert_close(weigh(&scene, "/Densities")->mass, 160 + 240 + 7);
    assert_close(weigh(&scene, "/Shared")->mass, 9);
    assert_vec3_near(weigh(&scene, "/Shared")->centre, 8, 0, 0);
    const hw_inertial *both = weigh(&scene, "/BodyWins");
    assert_close(both->mass, 8);
    assert_vec3_near(both->centre, 1, 0, 0);
    assert_close(both->inertia[2][2], 8 * 2.0 / 3 + 2 * 9 + 6 * 1);
}

TASK_TEST(authored_centres_and_inertias_follow_their_prims) {
    hw_scene scene = load_stage(arena, "mass");
    const hw_inertial *tiny = weigh(&scene, "/InertiaOnly");
    assert_vec3_near(tiny->centre, 0, 0, 5);
    assert_close(tiny->inertia[0][0], 3e-9);
    assert_vec3_near(weigh(&scene, "/Scaled")->centre, 2, 3, 4);
    assert_close(weigh(&scene, "/Scaled")->inertia[0][0], (9 + 16) / 3.0);
    const hw_link *mirrored = link_named(&scene, "/Mirrored");
    assert_vec3_near(mirrored->authored.centre, -0.25, 0.25, 0.25);
    assert_close(mirrored->authored.inertia[0][1], -1);
    const hw_geom *geom = mirrored->collision_geoms;
    hw_mesh placed = hw_mesh_transform(arena, geom->mesh, hw_geom_to_world(mirrored, geom));
    assert_vec3_near(hw_mesh_bounds(&placed).low, -1, 0, 0);
    assert_close(hw_mesh_volume(&placed), 1.0 / 6);
}

TASK_TEST(links_with_nothing_to_weigh_are_pointed_out) {
    hw_scene scene = load_stage(arena, "mass");
    assert_close(weigh(&scene, "/Empty")->mass, 1);
    assert_true(hw_inertia_is_possible(hw_inertia_tensor(weigh(&scene, "/Empty"))));
    assert_close(weigh(&scene, "/Frame")->mass, 0);
    assert_true(was_warned(task, "/Empty: this moving link has no mass"));
    assert_false(was_warned(task, "/Frame"));
    assert_true(was_warned(task, "/Impossible: impossible inertia"));
    assert_true(was_warned(task, "/Speck: its inertia is that of a body of radius 0.001 m"));
    assert_true(was_warned(task, "/Impossible: physics:mass is -1"));
}

TASK_TEST(contact_materials_keep_both_frictions_and_restitution) {
    hw_scene scene = load_stage(arena, "mass");
    hw_contact c = collider_named(&scene, "/Densities/Own")->contact;
    assert_vec3_near(hw_v3(c.static_friction, c.dynamic_friction, c.restitution), 0.75, 0.5, 0.25);
    assert_close(collider_named(&scene, "/Default")->contact.dynamic_friction, 0.125);
    assert_true(isnan(collider_named(&scene, "/Scaled")->contact.dynamic_friction));
}

TASK_TEST(a_d6_keeps_its_exact_axes) {
    hw_scene scene = load_stage(arena, "joints");
    const hw_joint *two = joint_named(&scene, "/TwoTurns");
    assert_true(two->type == HW_JOINT_D6 && two->dof_count == 2);
    assert_close(two->dofs[0].limit.high, HW_PI / 4);
    assert_close(two->dofs[0].position, 20 * DEGREE);
    assert_close(two->dofs[0].stiffness, 3 / DEGREE);
    assert_close(two->dofs[1].position, 30 * DEGREE);
    assert_int_equal(two->dofs[1].drive.type, HW_DRIVE_ACCELERATION);
    const hw_joint *screw = joint_named(&scene, "/SlideAndTurn");
    assert_true(screw->dof_count == 2 && screw->dofs[0].angular != screw->dofs[1].angular);
    const hw_joint *one = joint_named(&scene, "/OneTurn");
    assert_int_equal(one->type, HW_JOINT_REVOLUTE);
    assert_close(one->dofs->drive.kv, 1 / DEGREE);
    const hw_joint *loose = joint_named(&scene, "/Free");
    assert_int_equal(loose->type, HW_JOINT_FREE);
    assert_close(loose->dofs[2].position, 3);
    assert_close(loose->dofs[5].position, HW_PI / 2);
    assert_false(was_warned(task, "/SlideAndTurn") || was_warned(task, "/TwoTurns"));
}

TASK_TEST(other_joint_data_is_kept_or_reported) {
    hw_scene scene = load_stage(arena, "joints");
    const hw_joint *ball = joint_named(&scene, "/Ball"), *rope = joint_named(&scene, "/Rope");
    assert_close(ball->cone_limit[0], HW_PI / 6);
    assert_true(isinf(ball->cone_limit[1]) && ball->links_collide && !rope->links_collide);
    assert_true(rope->closes_loop && rope->distance.low == 0 && rope->distance.high == 1.5);
    assert_true(hw_link_floats(link_named(&scene, "/Bob")));
    assert_close(joint_named(&scene, "/Leash")->distance.high, 2);
    assert_null(joint_named(&scene, "/Disabled"));
    assert_true(was_warned(task, "/Root: this joint to the world locks no axis"));
    assert_true(was_warned(task, "/Dangling: its body /Nowhere is not on the stage"));
    assert_true(was_warned(task, "/Gear: PhysxPhysicsGearJoint prims are not imported"));
}

TASK_TEST(positions_come_from_the_authored_pose) {
    hw_scene scene = load_stage(arena, "joints");
    const hw_joint *upper = joint_named(&scene, "/Upper");
    assert_vec3_near(upper->child_frame.pos, 0, 0, 0);
    assert_close(upper->dofs->position, HW_PI / 3);
    assert_close(upper->dofs->limit.high, HW_PI / 2);
    assert_true(!upper->closes_loop && joint_named(&scene, "/Lower")->closes_loop);
    assert_close(joint_named(&scene, "/Far")->dofs->position, 200 * DEGREE);
    assert_int_equal(link_named(&scene, "/Hip")->joint_count, 2);
    assert_close(joint_named(&scene, "/HipZ")->dofs->position, 25 * DEGREE);
    assert_close(joint_named(&scene, "/HipX")->dofs->position, -35 * DEGREE);
    assert_true(was_warned(task, "/Disagrees: the joint's frames disagree with the poses of its "
                                 "links by 0.5 m"));
    assert_true(was_warned(task, "/Disagrees: the joint starts at 0 m, outside its limits"));
}

TASK_TEST(a_reversed_joint_keeps_the_meaning_of_its_numbers) {
    hw_scene scene = load_stage(arena, "joints");
    const hw_joint *joint = joint_named(&scene, "/Backwards");
    assert_true(joint->reversed && joint->parent == HW_NONE);
    assert_vec3_near(joint->dofs->axis, -1, 0, 0);
    assert_close(joint->dofs->position, -30 * DEGREE);
    assert_close(joint->dofs->limit.low, -40 * DEGREE);
    assert_close(joint->dofs->requested_position, 5 * DEGREE);
    assert_close(joint->dofs->velocity, HW_PI / 2);
}

static const char *parent_of(const hw_scene *scene, const char *link) {
    size_t parent = link_named(scene, link)->parent;
    return parent == HW_NONE ? "" : entity_with(scene, link)->links[parent].name;
}

TASK_TEST(a_stage_splits_by_its_joint_graph_in_stage_order) {
    hw_scene scene = load_stage(arena, "structure");
    const char *names[] = {"/World/Flagged",
                           "/World/Swapped",
                           "/World/Swapped/Bystander",
                           "/World/Outer",
                           "/World/Outer/Apart",
                           "/World/Rail",
                           "/World/Table",
                           "/World/Turntable",
                           "/World/Odd",
                           "/"};
    assert_int_equal(scene.entity_count, HW_COUNT_OF(names));
    for (size_t i = 0; i < HW_COUNT_OF(names); i++) {
        assert_string_equal(scene.entities[i].name, names[i]);
    }
    assert_true(visual_named(&scene, "/World/Lamp") && !collider_named(&scene, "/World/Lamp"));
    assert_true(was_warned(task, "/World/Wire: BasisCurves prims are not imported"));
}

TASK_TEST(trees_are_rooted_and_cut_where_the_stage_says) {
    hw_scene scene = load_stage(arena, "structure");
    assert_true(joint_named(&scene, "/World/Flagged/WA")->closes_loop);
    assert_string_equal(parent_of(&scene, "/World/Flagged/A"), "/World/Flagged/B");
    assert_string_equal(parent_of(&scene, "/World/Swapped/Tip"), "/World/Swapped/Root");
    assert_vec3_near(joint_named(&scene, "/Joints/Swapped")->dofs->axis, 0, -1, 0);
    assert_int_equal(entity_with(&scene, "/World/Swapped/Tip")->self_collision, HW_OFF);
    assert_string_equal(parent_of(&scene, "/World/Outer/Jointed"), "/World/Outer");
    assert_string_equal(parent_of(&scene, "/World/Outer/Jointed/Unjointed"),
                        "/World/Outer/Jointed");
    assert_vec3_near(link_named(&scene, "/World/Outer/Apart")->world.pos, 7, 0, 0);
}

TASK_TEST(disabled_and_kinematic_bodies_anchor_their_joints) {
    hw_scene scene = load_stage(arena, "structure");
    assert_true(link_named(&scene, "/World/Rail")->fixed);
    assert_string_equal(parent_of(&scene, "/World/Cart"), "/World/Rail");
    const hw_link *table = link_named(&scene, "/World/Table");
    const hw_link *turner = link_named(&scene, "/World/Turner");
    assert_true(table->kinematic && table->fixed);
    assert_true(turner->kinematic && !turner->fixed && turner->joint_count == 1);
}

TASK_TEST(a_mirror_does_not_turn_a_joint_axis) {
    hw_scene scene = load_stage(arena, "structure");
    const hw_joint *joint = joint_named(&scene, "/Joints/Turntable");
    hw_quat frame = hw_quat_mul(link_named(&scene, "/World/Turntable/Top")->world.quat,
                                joint->child_frame.quat);
    assert_vec3_near(hw_rotate(frame, joint->dofs->axis), 0.5, 0, sqrt(0.75));
    assert_close(joint->dofs->position, 15 * DEGREE);
    assert_close(joint_named(&scene, "/Joints/Odd")->dofs->position, 0);
    assert_false(was_warned(task, "disagree"));
}

TASK_TEST(one_entity_takes_its_joints_from_anywhere) {
    hw_options options = hw_default_options();
    options.physics.prim_path = "/World/Swapped";
    hw_scene scene = load_fixture(arena, "structure", &options, HW_USD_ONE_ENTITY);
    assert_true(scene.entity_count == 1 && scene.entities->link_count == 3);
    assert_int_equal(scene.entities->joint_count, 1);
    assert_false(was_warned(task, "/Joints"));
    options.physics.prim_path = "World/Outer/Jointed";
    scene = load_fixture(arena, "structure", &options, HW_USD_ONE_ENTITY);
    assert_vec3_near(scene.entities->links->world.pos, 0, 0, 1);
    assert_true(was_warned(task, "its body /World/Outer is not being loaded"));
}

TASK_TEST(an_asset_without_physics_is_one_body) {
    hw_scene scene = load_fixture(arena, "prop", NULL, HW_USD_ONE_ENTITY);
    const hw_link *prop = link_named(&scene, "/Prop");
    assert_true(hw_link_floats(prop) && prop->collision_geom_count == 2);
    assert_vec3_near(prop->world.pos, 0, 0, 1);
    scene = load_stage(arena, "prop");
    assert_true(link_named(&scene, "/")->fixed && collider_named(&scene, "/Elsewhere"));
}

static const hw_mimic *mimic_of(const hw_entity *entity, const char *joint) {
    const hw_mimic *mimic = entity->mimics;
    while (!hw_equal(entity->joints[mimic->follower.joint].name, joint)) {
        assert_true(++mimic < entity->mimics + entity->mimic_count);
    }
    assert_string_equal(entity->joints[mimic->leader.joint].name, "/Leader");
    return mimic;
}

TASK_TEST(mimics_have_the_signs_and_units_of_their_schemas) {
    hw_scene scene = load_stage(arena, "couplings");
    assert_true(scene.entity_count == 1 && scene.entities->mimic_count == 3);
    assert_close(mimic_of(scene.entities, "/Physx")->multiplier, -2);
    assert_close(mimic_of(scene.entities, "/Physx")->offset, -20 * DEGREE);
    assert_close(mimic_of(scene.entities, "/Newton")->multiplier, 0.25 / DEGREE);
    assert_close(mimic_of(scene.entities, "/Newton")->offset, 0.5);
    assert_close(mimic_of(scene.entities, "/Mujoco")->offset, 0.5);
    assert_true(was_warned(task, "/Orphan: it mimics no other moving joint"));
}

TASK_TEST(tendons_and_actuators_become_drives) {
    hw_scene scene = load_stage(arena, "couplings");
    assert_int_equal(scene.entities->tendon_count, 3);
    const hw_drive *beside = &scene.entities->tendons[2].drive;
    assert_true(beside->kp == 3 && beside->force_range.high == 7);
    const hw_tendon *physx = &scene.entities->tendons[0], *split = &scene.entities->tendons[1];
    assert_true(physx->term_count == 2 && physx->rest_length == 3 && physx->limit.high == 2);
    assert_close(physx->terms->coefficient, 2 / DEGREE);
    assert_true(split->drive.kp == 100 && split->drive.kv == 10);
    assert_close(split->drive.control_range.high, 1);
    assert_close(split->drive.target, 5 * DEGREE);
    const hw_dof *motor = joint_named(&scene, "/Mujoco")->dofs;
    assert_true(motor->drive.type == HW_DRIVE_MOTOR && motor->drive.gear == 40);
    assert_true(motor->armature == 0.125 && motor->frictionloss == 3);
    assert_true(motor->stiffness == 2 && motor->spring_position == 1.5 && !motor->soft_limit);
    assert_close(motor->damping, 1 / DEGREE);
    const hw_drive *servo = &joint_named(&scene, "/Leader")->dofs->drive;
    assert_true(servo->kp == 100 && servo->force_range.low == -50);
    assert_close(servo->target, 10 * DEGREE);
    assert_true(was_warned(task, "/Spatial: only fixed tendons"));
    assert_true(was_warned(task, "/Second: its joint already has a drive"));
}

TASK_TEST(filters_resolve_across_entities) {
    hw_scene scene = load_stage(arena, "filters");
    hw_link_groups groups = hw_group_links(arena, &scene);
    hw_link_pairs pairs = hw_filtered_pairs(arena, &groups);
    hw_text text = {.arena = arena};
    for (size_t i = 0; i < pairs.count; i++) {
        hw_append_format(&text, "%s %s, ", scene.entities[pairs.items[i].first.entity].name,
                         scene.entities[pairs.items[i].second.entity].name);
    }
    assert_string_equal(hw_text_string(&text),
                        "/Set/A /Set/B, /Set/A /Pair, /Set/Excluded /Picky, /Pair /Picky, ");
}

TASK_TEST(physx_can_invert_every_group) {
    hw_scene scene = load_stage(arena, "environments");
    hw_link_groups groups = hw_group_links(arena, &scene);
    hw_link_pairs pairs = hw_filtered_pairs(arena, &groups);
    assert_true(pairs.count == 1 && pairs.items->first.entity == 0 &&
                pairs.items->second.entity == 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grams_and_centimetres_with_y_up_become_si),
        cmocka_unit_test(angular_values_are_converted_from_degrees_once),
        cmocka_unit_test(linear_values_take_the_stage_units),
        cmocka_unit_test(options_replace_units_and_candidates),
        cmocka_unit_test(mass_beats_density_and_parents_beat_children),
        cmocka_unit_test(authored_centres_and_inertias_follow_their_prims),
        cmocka_unit_test(links_with_nothing_to_weigh_are_pointed_out),
        cmocka_unit_test(contact_materials_keep_both_frictions_and_restitution),
        cmocka_unit_test(a_d6_keeps_its_exact_axes),
        cmocka_unit_test(other_joint_data_is_kept_or_reported),
        cmocka_unit_test(positions_come_from_the_authored_pose),
        cmocka_unit_test(a_reversed_joint_keeps_the_meaning_of_its_numbers),
        cmocka_unit_test(a_stage_splits_by_its_joint_graph_in_stage_order),
        cmocka_unit_test(trees_are_rooted_and_cut_where_the_stage_says),
        cmocka_unit_test(disabled_and_kinematic_bodies_anchor_their_joints),
        cmocka_unit_test(a_mirror_does_not_turn_a_joint_axis),
        cmocka_unit_test(one_entity_takes_its_joints_from_anywhere),
        cmocka_unit_test(an_asset_without_physics_is_one_body),
        cmocka_unit_test(mimics_have_the_signs_and_units_of_their_schemas),
        cmocka_unit_test(tendons_and_actuators_become_drives),
        cmocka_unit_test(filters_resolve_across_entities),
        cmocka_unit_test(physx_can_invert_every_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
