// Nodes that make numbers and colours: MaterialX 1.39's standard library, and USD's own.
#include "material/nodes.h"

#define TEXCOORD "texcoord = uv;"
#define ADDRESS_MODES "uaddressmode = 'periodic'; vaddressmode = 'periodic';"
#define FILE_OR_DEFAULT "file = ''; default = unless_named(file);"
#define LAYERS "fg = 0; bg = 0; mix = 1;"
#define LUMA "lumacoeffs = vec(0.2722287, 0.6740818, 0.0536895);"
#define OCTAVES "octaves = 3; lacunarity = 2; diminish = 0.5;"
#define TILING TEXCOORD "uvtiling = 1; uvoffset = 0;"
#define BRANCHES "in1 = 0; in2 = 0;"
#define GLTF_PLACEMENT                                                                             \
    TEXCOORD "pivot = vec(0, 1); scale = 1; rotate = 0; offset = 0;" ADDRESS_MODES
#define GLTF_TEXEL                                                                                 \
    "placed = place2d(texcoord, pivot, 1 / scale, -rotate, offset * vec(-1, 1), operationorder);"  \
    "texel = image(file, default, placed, uaddressmode, vaddressmode);"

const hw_node_definition hw_pattern_nodes[] = {
    // An image or a primvar that is named and missing gives no value, unless the node has a
    // fallback,
    // since the default of black or transparent would hide the model.
    {"unless_named", "name = ''; value = 0;", "out = name == '' ? value : none;"},

    // USD.
    {"UsdUVTexture",
     "file = ''; st = uv; wrapS = 'repeat'; wrapT = 'repeat'; fallback = none; scale = 1;"
     "bias = 0; sourceColorSpace = 'auto';",
     "rgba = sample(file, st, wrapS, wrapT, sourceColorSpace) * scale + bias ?? fallback"
     "    ?? unless_named(file, vec(0, 0, 0, 1));"
     "rgb = rgba.xyz; r = rgba.x; g = rgba.y; b = rgba.z; a = rgba.w; out = rgba;"},
    {"UsdPrimvarReader", "varname = ''; fallback = unless_named(varname);",
     "out = primvar(varname) ?? fallback;"},
    {"UsdTransform2d", "in = 0; rotation = 0; scale = 1; translation = 0;",
     "out = rotate2d(in * scale, -rotation) + translation;"},

    // Images.
    {"image", FILE_OR_DEFAULT TEXCOORD ADDRESS_MODES,
     "out = sample(file, texcoord, uaddressmode, vaddressmode, is_color ? 'auto' : 'data')"
     "      ?? default;"},
    {"tiledimage", FILE_OR_DEFAULT TILING "realworldimagesize = 1; realworldtilesize = 1;",
     "out = image(file, default,"
     "            (texcoord * uvtiling - uvoffset) / realworldimagesize * realworldtilesize);"},
    {"hextiledimage", FILE_OR_DEFAULT "tiling = 1;" TEXCOORD,
     "out = note('a hextiledimage repeats on a square grid instead',"
     "           image(file, default, texcoord * tiling));"},
    {"triplanarprojection", "filex = ''; default = unless_named(filex);",
     "out = note('a triplanarprojection follows the texture coordinates instead',"
     "           image(filex, default));"},
    {"gltf_image", FILE_OR_DEFAULT "factor = 1; operationorder = width == 4;" GLTF_PLACEMENT,
     GLTF_TEXEL "out = factor * texel;"},
    {"gltf_colorimage", FILE_OR_DEFAULT "color = 1; geomcolor = 1;" GLTF_PLACEMENT,
     "placed = place2d(texcoord, pivot, 1 / scale, -rotate, offset * vec(-1, 1));"
     "texel = sample(file, placed, uaddressmode, vaddressmode, 'auto') ?? default;"
     "out = texel * color * geomcolor; outcolor = out.xyz; outa = out.w;"},
    {"gltf_normalmap", "file = ''; default = vec(0.5, 0.5, 1); operationorder = 0;" GLTF_PLACEMENT,
     GLTF_TEXEL "out = normalmap(texel.xyz);"},
    {"fileTexture", "inColor = none; colorGain = 1; colorOffset = 0;",
     "out = inColor * colorGain + colorOffset;"},

    // Geometry. Directions are in tangent space.
    {"texcoord", "", "out = uv;"},
    {"geompropvalue", "geomprop = ''; default = unless_named(geomprop);",
     "out = primvar(geomprop) ?? default;"},
    {"geomcolor", "", "out = primvar('displayColor');"},
    {"position", "", "out = point;"},
    {"normal", "", "out = vec(0, 0, 1);"},
    {"tangent", "", "out = vec(1, 0, 0);"},
    {"bitangent", "", "out = vec(0, 1, 0);"},
    {"normalmap", "in = vec(0.5, 0.5, 1); scale = 1;",
     "width = 3; out = normalize((in * 2 - 1) * vec(scale.xy, 1));"},
    {"heighttonormal", "", "out = note('a height map is taken as flat', vec(0.5, 0.5, 1));"},
    {"bump", "", "out = note('a height map is taken as flat', vec(0, 0, 1));"},

    // Patterns.
    {"constant", "value = 0;", "out = value;"},
    {"ramplr", "valuel = 0; valuer = 0;" TEXCOORD, "out = mix(valuer, valuel, clamp(texcoord.x));"},
    {"ramptb", "valuet = 0; valueb = 0;" TEXCOORD, "out = mix(valuet, valueb, clamp(texcoord.y));"},
    {"ramp4", "valuetl = 0; valuetr = 0; valuebl = 0; valuebr = 0;" TEXCOORD,
     "out = ramptb(ramplr(valuetl, valuetr, texcoord), ramplr(valuebl, valuebr, texcoord),"
     "             texcoord);"},
    {"splitlr", "valuel = 0; valuer = 0; center = 0.5;" TEXCOORD,
     "out = texcoord.x < center ? valuel : valuer;"},
    {"splittb", "valuet = 0; valueb = 0; center = 0.5;" TEXCOORD,
     "out = texcoord.y < center ? valueb : valuet;"},
    {"ramp_gradient",
     "x = 0; interval1 = 0; interval2 = 1; color1 = vec(0, 0, 0, 1); color2 = 1; interpolation = 1;"
     "prev_color = vec(0, 0, 0, 1); interval_num = 1; num_intervals = 2;",
     "t = switch(interpolation, clamp(remap(x, interval1, interval2)),"
     "           smoothstep(x, interval1, interval2), x >= interval2);"
     "out = interval_num > num_intervals ? prev_color"
     "    : x > interval1 ? mix(color2, color1, t) : prev_color;"},
    {"ramp",
     TEXCOORD "type = 0; interpolation = 1; num_intervals = 2; interval1 = 0;"
              "color1 = vec(0, 0, 0, 1); interval2 = 1; color2 = 1; interval3 = 1; color3 = 1;"
              "interval4 = 1; color4 = 1; interval5 = 1; color5 = 1; interval6 = 1; color6 = 1;"
              "interval7 = 1; color7 = 1; interval8 = 1; color8 = 1; interval9 = 1; color9 = 1;"
              "interval10 = 1; color10 = 1;",
     "p = texcoord - 0.5; i = interpolation; n = num_intervals;"
     "x = switch(type, texcoord.x, atan2(p.x, p.y) / 6.28319 + 0.5, magnitude(p * 1.414),"
     "           2 * max(abs(p.x), abs(p.y)));"
     "c1 = ramp_gradient(x, interval1, interval2, color1, color2, i, color1, 1, n);"
     "c2 = ramp_gradient(x, interval2, interval3, color2, color3, i, c1, 2, n);"
     "c3 = ramp_gradient(x, interval3, interval4, color3, color4, i, c2, 3, n);"
     "c4 = ramp_gradient(x, interval4, interval5, color4, color5, i, c3, 4, n);"
     "c5 = ramp_gradient(x, interval5, interval6, color5, color6, i, c4, 5, n);"
     "c6 = ramp_gradient(x, interval6, interval7, color6, color7, i, c5, 6, n);"
     "c7 = ramp_gradient(x, interval7, interval8, color7, color8, i, c6, 7, n);"
     "c8 = ramp_gradient(x, interval8, interval9, color8, color9, i, c7, 8, n);"
     "out = ramp_gradient(x, interval9, interval10, color9, color10, i, c8, 9, n);"},
    {"checkerboard", "color1 = 1; color2 = 0; uvtiling = 8; uvoffset = 0;" TEXCOORD,
     "out = mix(color1, color2, modulo(sum(floor(texcoord * uvtiling - uvoffset)), 2));"},
    {"circle", TEXCOORD "center = 0; radius = 0.5;", "out = distance(texcoord, center) <= radius;"},
    {"line", TEXCOORD "center = 0; radius = 0.1; point1 = 0.25; point2 = 0.75;",
     "p = texcoord - center - point1; way = (point2 - point1).xy;"
     "out = distance(p, way * clamp(sum(p * way) / sum(way * way))) <= radius;"},
    {"grid", TILING "thickness = 0.05; staggered = 0;",
     "p = texcoord * uvtiling - uvoffset; shift = staggered * 0.5 * (modulo(p.y, 2) > 1);"
     "near = abs(2 * fract(p + vec(shift, 0)) - 1) > 1 - thickness; out = max(near.x, near.y);"},

    // Noise.
    {"vector_noise", "p = 0; fourth = 0;",
     "out = width == 1 ? perlin(p, 3) : vec(perlin(p, vec(0, 1, 2)), perlin(p + fourth, 3));"},
    {"noise2d", "amplitude = 1; pivot = 0;" TEXCOORD,
     "out = vector_noise(texcoord, vec(19, 73)) * amplitude + pivot;"},
    {"noise3d", "amplitude = 1; pivot = 0; position = point;",
     "out = vector_noise(position, vec(19, 73, 29)) * amplitude + pivot;"},
    {"octave_sum", "p = 0; channel = 3;" OCTAVES,
     "out = octaves < 1 ? 0 * channel : perlin(p, channel)"
     "    + diminish * octave_sum(p * lacunarity, channel, octaves - 1, lacunarity, diminish);"},
    {"fractal", "p = 0; shift = 0;" OCTAVES,
     "first = octave_sum(p, width > 2 ? vec(0, 1, 2) : 3, octaves, lacunarity, diminish);"
     "out = vec(first, octave_sum(p + shift, 3, octaves, lacunarity, diminish));"},
    {"fractal2d", "amplitude = 1;" OCTAVES TEXCOORD,
     "out = amplitude * fractal(texcoord, vec(19, 193), octaves, lacunarity, diminish);"},
    {"fractal3d", "amplitude = 1;" OCTAVES "position = point;",
     "out = amplitude * fractal(position, vec(19, 193, 17), octaves, lacunarity, diminish);"},
    {"cellnoise2d", TEXCOORD, "out = cell(texcoord, 3);"},
    {"cellnoise3d", "position = point;", "out = cell(position, 3);"},
    {"worleynoise2d", TEXCOORD "jitter = 1; style = 0;",
     "channel = width == 1 ? 3 : vec(0, 1, 2);"
     "out = style == 1 ? worley_cell(texcoord, channel, jitter)"
     "                 : worley_distance(texcoord, channel, jitter);"},
    {"worleynoise3d", "position = point; jitter = 1; style = 0;",
     "out = worleynoise2d(position, jitter, style);"},
    {"unifiednoise2d",
     TEXCOORD "freq = 1; offset = 0; jitter = 1; outmin = 0; outmax = 1; clampoutput = 1; type = 0;"
              "style = 0;" OCTAVES,
     "p = texcoord * freq + offset; turn = (jitter - 1) * 90000; q = rotate2d(p, turn);"
     "noise = switch(type, noise2d(0.5, 0.5, q), cellnoise2d(q), worleynoise2d(p, jitter, style),"
     "               fractal3d(1, octaves, lacunarity, diminish, vec(p, turn)).x);"
     "out = range(noise, 0, 1, 1, outmin, outmax, clampoutput);"},

    // Arithmetic. A name that is also a function means the function when it is called.
    {"add", "in1 = 0; in2 = 0;", "out = in1 + in2;"},
    {"subtract", "in1 = 0; in2 = 0;", "out = in1 - in2;"},
    {"multiply", "in1 = 0; in2 = 1;", "out = in1 * in2;"},
    {"divide", "in1 = 0; in2 = 1;", "out = in1 / in2;"},
    {"modulo", "in1 = 0; in2 = 1;", "out = in1 - in2 * floor(in1 / in2);"},
    {"fract", "in = 0;", "out = in - floor(in);"},
    {"invert", "in = 0; amount = 1;", "out = amount - in;"},
    {"absval", "in = 0;", "out = abs(in);"},
    {"sign", "in = 0;", "out = (in > 0) - (in < 0);"},
    {"floor", "in = 0;", "out = floor(in);"},
    {"ceil", "in = 0;", "out = -floor(-in);"},
    {"round", "in = 0;", "out = sign(in) * floor(abs(in) + 0.5);"},
    {"power", "in1 = 0; in2 = 1;", "out = pow(in1, in2);"},
    {"safepower", "in1 = 0; in2 = 1;", "out = in2 == 1 ? in1 : sign(in1) * pow(abs(in1), in2);"},
    {"sin", "in = 0;", "out = sin(in);"},
    {"cos", "in = 0;", "out = cos(in);"},
    {"tan", "in = 0;", "out = tan(in);"},
    {"asin", "in = 0;", "out = asin(in);"},
    {"acos", "in = 0;", "out = acos(in);"},
    {"atan2", "iny = in1; inx = in2; in1 = 0; in2 = 1;", "out = atan2(iny, inx);"},
    {"sqrt", "in = 0;", "out = sqrt(in);"},
    {"ln", "in = 1;", "out = log(in);"},
    {"exp", "in = 0;", "out = exp(in);"},
    {"clamp", "in = 0; low = 0; high = 1;", "out = min(max(in, low), high);"},
    {"min", "in1 = 0; in2 = 0;", "out = min(in1, in2);"},
    {"max", "in1 = 0; in2 = 0;", "out = max(in1, in2);"},
    {"trianglewave", "in = 0;", "out = 0.5 - abs(fract(abs(in)) - 0.5);"},

    // Vectors.
    {"normalize", "in = 0;", "out = in / magnitude(in);"},
    {"magnitude", "in = 0;", "out = sqrt(sum(in * in));"},
    {"distance", "in1 = 0; in2 = 0;", "out = magnitude(in1 - in2);"},
    {"dotproduct", "in1 = 0; in2 = 0;", "out = sum(in1 * in2);"},
    {"crossproduct", "in1 = 0; in2 = 0;", "out = in1.yzx * in2.zxy - in1.zxy * in2.yzx;"},
    {"rotate2d", "in = 0; amount = 0;",
     "angle = amount * 0.017453292519943295;"
     "out = in.xy * cos(angle) + in.yx * vec(1, -1) * sin(angle);"},
    {"rotate3d", "in = 0; amount = 0; axis = vec(0, 1, 0);",
     "angle = amount * 0.017453292519943295; unit = normalize(axis);"
     "out = mix(in, unit * sum(unit * in), cos(angle)) + crossproduct(in, unit) * sin(angle);"},
    {"place2d", "texcoord = 0; pivot = 0; scale = 1; rotate = 0; offset = 0; operationorder = 0;",
     "p = texcoord - pivot;"
     "out = pivot + (operationorder ? rotate2d(p - offset, rotate) / scale"
     "                              : rotate2d(p / scale, rotate) - offset);"},

    // Adjustments.
    {"remap", "in = 0; inlow = 0; inhigh = 1; outlow = 0; outhigh = 1;",
     "out = mix(outhigh, outlow, (in - inlow) / (inhigh - inlow));"},
    {"range", "in = 0; inlow = 0; inhigh = 1; gamma = 1; outlow = 0; outhigh = 1; doclamp = 0;",
     "mapped = mix(outhigh, outlow, safepower(remap(in, inlow, inhigh), 1 / gamma));"
     "out = doclamp ? clamp(mapped, outlow, outhigh) : mapped;"},
    {"smoothstep", "in = 0; low = 0; high = 1;",
     "t = clamp(remap(in, low, high)); out = in >= high ? 1 : in <= low ? 0 : t * t * (3 - 2 * "
     "t);"},
    {"contrast", "in = 0; amount = 1; pivot = 0.5;", "out = (in - pivot) * amount + pivot;"},
    {"luminance", "in = 0;" LUMA, "out = vec(sum(in.xyz * lumacoeffs).xxx, in.w);"},
    {"saturate", "in = 0; amount = 1;" LUMA, "out = mix(in, luminance(in, lumacoeffs), amount);"},
    {"rgbtohsv", "in = 0;",
     "top = max(in.x, max(in.y, in.z)); span = top - min(in.x, min(in.y, in.z));"
     "sixths = in.x >= top ? (in.y - in.z) / span"
     "       : in.y >= top ? 2 + (in.z - in.x) / span : 4 + (in.x - in.y) / span;"
     "out = vec(fract(sixths / 6), span / top, top, in.w);"},
    {"hsvtorgb", "in = 0;",
     "pure = clamp(abs(6 * fract(in.x + vec(0, 2, 1) / 3) - 3) - 1);"
     "out = vec(in.z * mix(pure, 1, in.y), in.w);"},
    {"hsvadjust", "in = 0; amount = vec(0, 1, 1);",
     "out = sum(abs(amount - vec(0, 1, 1))) == 0 ? in"
     "    : hsvtorgb(rgbtohsv(in) * vec(1, amount.yz, 1) + vec(amount.x, 0, 0, 0));"},
    {"colorcorrect",
     "in = vec(1, 1, 1, 0); hue = 0; saturation = 1; gamma = 1; lift = 0; gain = 1; contrast = 1;"
     "contrastpivot = 0.5; exposure = 0;",
     "shifted = safepower(saturate(hsvadjust(in, vec(hue, 1, 1)), saturation).xyz, 1 / gamma);"
     "graded = contrast(mix(1, shifted, lift) * gain, contrast, contrastpivot);"
     "out = vec(graded * pow(2, exposure), in.w);"},
    {"blur", "in = 0; size = 0;", "out = size > 0 ? note('a blur is left out', in) : in;"},

    // Compositing.
    {"mix", "fg = 0; bg = 0; mix = 0;", "out = fg * mix + bg * (1 - mix);"},
    {"premult", "in = vec(0, 0, 0, 1);", "out = vec(in.xyz * in.w, in.w);"},
    {"unpremult", "in = vec(0, 0, 0, 1);", "out = vec(in.xyz / in.w, in.w);"},
    {"plus", LAYERS, "out = bg + fg * mix;"},
    {"minus", LAYERS, "out = bg - fg * mix;"},
    {"difference", LAYERS, "out = mix(abs(bg - fg), bg, mix);"},
    {"burn", LAYERS, "out = fg == 0 ? 0 : mix(1 - (1 - bg) / fg, bg, mix);"},
    {"dodge", LAYERS, "out = fg == 1 ? 0 : mix(bg / (1 - fg), bg, mix);"},
    {"screen", LAYERS, "out = mix(1 - (1 - fg) * (1 - bg), bg, mix);"},
    {"overlay", LAYERS,
     "out = mix(bg < 0.5 ? 2 * fg * bg : 1 - 2 * (1 - fg) * (1 - bg), bg, mix);"},
    {"disjointover", LAYERS,
     "alpha = fg.w + bg.w; share = alpha > 1 ? (1 - fg.w) / bg.w : 1;"
     "out = mix(vec(fg.xyz + bg.xyz * share, min(alpha, 1)), bg, mix);"},
    {"in", LAYERS, "out = mix(fg * bg.w, bg, mix);"},
    {"mask", LAYERS, "out = mix(bg * fg.w, bg, mix);"},
    {"matte", LAYERS, "out = mix(premult(fg) + bg * (1 - fg.w), bg, mix);"},
    {"out", LAYERS, "out = mix(fg * (1 - bg.w), bg, mix);"},
    {"over", LAYERS, "out = mix(fg + bg * (1 - fg.w), bg, mix);"},
    {"inside", "in = 0; mask = 1;", "out = in * mask;"},
    {"outside", "in = 0; mask = 0;", "out = in * (1 - mask);"},

    // Conditions.
    {"ifgreater", "value1 = 1; value2 = 0;" BRANCHES, "out = value1 > value2 ? in1 : in2;"},
    {"ifgreatereq", "value1 = 1; value2 = 0;" BRANCHES, "out = value1 >= value2 ? in1 : in2;"},
    {"ifequal", "value1 = 0; value2 = 0;" BRANCHES, "out = value1 == value2 ? in1 : in2;"},
    {"ifgreater_boolean", "value1 = 1; value2 = 0;", "out = value1 > value2;"},
    {"ifgreatereq_boolean", "value1 = 1; value2 = 0;", "out = value1 >= value2;"},
    {"ifequal_boolean", "value1 = 0; value2 = 0;", "out = value1 == value2;"},
    {"ifequal_booleanI", "value1 = 1; value2 = 0;", "out = value1 == value2;"},
    {"switch",
     "which = 0;" BRANCHES
     "in3 = 0; in4 = 0; in5 = 0; in6 = 0; in7 = 0; in8 = 0; in9 = 0; in10 = 0;",
     "out = which < 1 ? in1 : which < 2 ? in2 : which < 3 ? in3 : which < 4 ? in4 : which < 5 ? in5"
     "    : which < 6 ? in6 : which < 7 ? in7 : which < 8 ? in8 : which < 9 ? in9"
     "    : which < 10 ? in10 : 0;"},
    {"and", BRANCHES, "out = min(in1, in2);"},
    {"or", BRANCHES, "out = max(in1, in2);"},
    {"xor", BRANCHES, "out = abs(in1 - in2);"},
    {"not", "in = 0;", "out = 1 - in;"},

    // Channels.
    {"dot", "in = 0;", "out = in;"},
    {"convert", "in = 0;", "out = in;"},
    {"convert_color3", "in = vec(0, 0, 0);", "out = in;"},
    {"convert_vector2", "in = vec(0, 0);", "out = in;"},
    {"convert_vector3", "in = vec(0, 0, 0);", "out = in;"},
    {"swizzle", "in = 0; channels = none;", "out = swizzle(in, channels);"},
    {"extract", "in = 0; index = 0;", "out = switch(index, in.x, in.y, in.z, in.w);"},
    {"combine2", BRANCHES, "out = vec(in1, in2);"},
    {"combine2_color4CF", BRANCHES, "out = vec(in1.xyz, in2);"},
    {"combine2_vector4VF", BRANCHES, "out = vec(in1.xyz, in2);"},
    {"combine2_vector4VV", BRANCHES, "out = vec(in1.xy, in2.xy);"},
    {"combine3", BRANCHES "in3 = 0;", "out = vec(in1, in2, in3);"},
    {"combine4", BRANCHES "in3 = 0; in4 = 0;", "out = vec(in1, in2, in3, in4);"},
    {"separate2", "in = 0;", "outx = in.x; outy = in.y;"},
    {"separate3", "in = 0;",
     "outx = in.x; outy = in.y; outz = in.z; outr = in.x; outg = in.y; outb = in.z;"},
    {"separate4", "in = 0;",
     "outx = in.x; outy = in.y; outz = in.z; outw = in.w;"
     "outr = in.x; outg = in.y; outb = in.z; outa = in.w;"},

    // Colour spaces, which a `colorspace` also names.
    {"gamma_to_linear", "in = 0; gamma = 1;", "out = vec(pow(max(in.xyz, 0), gamma), in.w);"},
    {"primaries", "in = 0; r = 0; g = 0; b = 0;",
     "out = vec(in.x * r + in.y * g + in.z * b, in.w);"},
    {"srgb_texture_to_lin_rec709", "in = vec(0, 0, 0, 1);",
     "c = in.xyz; out = vec(c <= 0.04045 ? c / 12.92 : pow((c + 0.055) / 1.055, 2.4), in.w);"},
    {"g18_rec709_to_lin_rec709", "in = vec(0, 0, 0, 1);", "out = gamma_to_linear(in, 1.8);"},
    {"g22_rec709_to_lin_rec709", "in = vec(0, 0, 0, 1);", "out = gamma_to_linear(in, 2.2);"},
    {"rec709_display_to_lin_rec709", "in = vec(0, 0, 0, 1);", "out = gamma_to_linear(in, 2.4);"},
    {"acescg_to_lin_rec709", "in = vec(0, 0, 0, 1);",
     "out = primaries(in, vec(1.705051, -0.130256, -0.024003), vec(-0.621792, 1.140805, -0.128969),"
     "                vec(-0.083259, -0.010548, 1.152972));"},
    {"g22_ap1_to_lin_rec709", "in = vec(0, 0, 0, 1);",
     "out = acescg_to_lin_rec709(gamma_to_linear(in, 2.2));"},
    {"lin_adobergb_to_lin_rec709", "in = vec(0, 0, 0, 1);",
     "out = primaries(in, vec(1.398356, 0, 0), vec(-0.398356, 1, -0.042929), vec(0, 0, "
     "1.042929));"},
    {"adobergb_to_lin_rec709", "in = vec(0, 0, 0, 1);",
     "out = lin_adobergb_to_lin_rec709(gamma_to_linear(in, 563 / 256));"},
    {"lin_displayp3_to_lin_rec709", "in = vec(0, 0, 0, 1);",
     "out = primaries(in, vec(1.22493, -0.042059, -0.019641), vec(-0.22493, 1.042059, -0.078648),"
     "                vec(0, 0, 1.098289));"},
    {"srgb_displayp3_to_lin_rec709", "in = vec(0, 0, 0, 1);",
     "out = lin_displayp3_to_lin_rec709(srgb_texture_to_lin_rec709(in));"},
    {NULL},
};
