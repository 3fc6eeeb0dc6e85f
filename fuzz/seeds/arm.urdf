<?xml version="1.0"?>
<robot name="arm">
  <material name="red"><color rgba="1 0 0 1"/></material>
  <link name="base">
    <inertial>
      <origin xyz="0 0 0.1" rpy="0 0 1"/><mass value="2"/>
      <inertia ixx="1" ixy="0" ixz="0" iyy="1" iyz="0" izz="1"/>
    </inertial>
    <visual><geometry><box size="1 2 3"/></geometry><material name="red"/></visual>
    <collision><geometry><cylinder radius="0.5" length="1"/></geometry></collision>
  </link>
  <link name="upper">
    <visual><geometry><mesh filename="package://arm/part.obj" scale="1 -1 2"/></geometry></visual>
    <collision><origin xyz="1 0 0"/><geometry><sphere radius="0.2"/></geometry></collision>
  </link>
  <link name="finger"/>
  <joint name="elbow" type="revolute">
    <parent link="base"/><child link="upper"/><origin xyz="0 0 1"/><axis xyz="0 1 0"/>
    <limit lower="-1" upper="1" effort="10" velocity="2"/><dynamics damping="0.1" friction="0.2"/>
  </joint>
  <joint name="slide" type="prismatic">
    <parent link="upper"/><child link="finger"/><limit lower="0" upper="1" effort="1" velocity="1"/>
    <mimic joint="elbow" multiplier="0.5" offset="0.1"/>
  </joint>
</robot>
=== part.obj
v 0 0 0
v 1 0 0
v 0 1 0
f 1 2 3
