/* Measures of outlines with curved edges, in metres. */
#pragma once

#include "geo/globe/outline.h"

/* Of its lines alone. */
double outline_length(const struct outline *outline);

/* Of its polygons' rings, without what a cut at the antimeridian added to them. */
enum status outline_perimeter(const struct outline *outline, double *metres, struct error *error);

double outline_area(const struct outline *outline);

/* Where the centre of mass of its parts of the highest dimension comes to the surface. False if
 * that is nowhere: the outline is empty, or balances about the Earth's centre. */
bool outline_centroid(const struct outline *outline, struct xy *centroid);

/* Of an outline that is one line: the place that is a fraction of the way along it, and the
 * fraction at a place on the edge from one of its vertices. */
struct xy outline_interpolate(const struct outline *outline, double fraction);
double outline_locate(const struct outline *outline, size_t edge, struct xy place);

/* Radians clockwise from north, from 0 up to 2 pi. False if the two are one place. */
bool globe_azimuth(struct xy from, struct xy to, double *azimuth);

/* Where a geodesic of the spheroid leads. */
struct xy globe_project(struct xy from, double metres, double azimuth);
