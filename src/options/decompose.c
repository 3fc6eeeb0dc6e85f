#include "options/table.h"

static const char *const PREPROCESS_MODES[] = {"auto", "on", "off", NULL};
static const char *const APX_MODES[] = {"ch", "box", NULL};

static const hw_option OPTIONS[] = {
    {HW_FIELD(decompose, threshold), HW_OPTION_REAL, 0.1, 1e-9, 1e15,
     .help = "How far hulls may stray from the mesh, where its longest side is 2"},
    {HW_FIELD(decompose, real_metric), HW_OPTION_BOOL, false, .help = "Read threshold in metres"},
    {HW_FIELD(decompose, max_convex_hull), HW_OPTION_INTEGER, -1, -1, 1e15,
     .help = "Most hulls for one mesh, even past the threshold; -1 is no cap"},
    {HW_FIELD(decompose, max_ch_vertex), HW_OPTION_INTEGER, 256, 4, 1e15,
     .help = "Most vertices in one hull"},
    {HW_FIELD(decompose, resolution), HW_OPTION_INTEGER, 1000, 1, 1e6,
     .help = "Density of the samples that guide the search; the threshold holds at any value"},
    {HW_FIELD(decompose, effort), HW_OPTION_REAL, 1, 0.01, 100,
     .help = "Scales the search; more is slower and finds fewer hulls"},
    {HW_FIELD(decompose, preprocess_mode), HW_OPTION_CHOICE, HW_PREPROCESS_AUTO,
     .words = PREPROCESS_MODES,
     .help = "auto finds the inside of any mesh; on also watertightens it first; off trusts it"},
    {HW_FIELD(decompose, merge), HW_OPTION_BOOL, true,
     .help = "Join and recut hulls afterwards where the threshold allows"},
    {HW_FIELD(decompose, pca), HW_OPTION_BOOL, false,
     .help = "Work in the frame of the mesh's principal axes"},
    {HW_FIELD(decompose, extrude), HW_OPTION_BOOL, false,
     .help = "Make neighbouring hulls overlap, by pushing out the faces that they share"},
    {HW_FIELD(decompose, extrude_margin), HW_OPTION_REAL, 0.01, 0, 2,
     .help = "How far extrude pushes, where the longest side is 2"},
    {HW_FIELD(decompose, enclose), HW_OPTION_BOOL, false,
     .help = "Make the hulls hold every point of the mesh, as collision checking needs"},
    {HW_FIELD(decompose, apx_mode), HW_OPTION_CHOICE, HW_APX_HULL, .words = APX_MODES,
     .help = "Cover the mesh with convex hulls or with boxes"},
    {HW_FIELD(decompose, seed), HW_OPTION_INTEGER, 0, 0, 1e19,
     .help = "Seed of the search and of random sampling"},
};

HW_DEFINE_GROUP(decompose, OPTIONS);
