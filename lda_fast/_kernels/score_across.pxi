# Scoring with lanes over columns, for rows that are sparse, too few to fill tiles, or written out
# as they are. Every sum is taken in the order that tiles take it, so the bits are the same.
#
# The last group's last vector may reach into other weights. Those lanes are dropped.

cdef enum:
    ROW_PITCH = RUN + LANES
    SIDE_BY_SIDE = 4            # runs of one row summed at once, to hide the latency

cdef struct Panel:
    # One run of a few rows, against one group of columns.
    const real* inputs
    Tiles scores
    const real* weights
    Py_ssize_t width
    Py_ssize_t depth
    const real* bias            # for the first run; later ones add to the scores


cdef inline vec add_to_row(
    real* out, const real* bias, const vec* sums, int count, Py_ssize_t width
) noexcept nogil:
    """Returns zeros, or NaN where one of the `width` true scores is not finite."""
    cdef vec value, total = splat(0)
    cdef int v
    for v in range(count):
        value = sums[v] + load((<const real*>out if bias == NULL else bias) + v * LANES)
        if v >= count - 2:
            value = select_above(splat(width - v * LANES), lane_numbers(), value, splat(0))
        store(out + v * LANES, value)
        total = total + value
    return total - total


cdef inline vec multiply_panel(const Panel* panel, int n_vectors, int n_rows) noexcept nogil:
    cdef vec sums[ACROSS_VECTORS * ACROSS_SCALARS]
    cdef vec guard = splat(0)
    cdef int row
    if n_vectors > ACROSS_VECTORS or n_rows > ACROSS_SCALARS:
        return guard  # never asked of this instruction set, so not compiled for it
    sum_outer_products(
        sums, Operand(panel.weights, panel.width, LANES, n_vectors),
        Operand(panel.inputs, 1, ROW_PITCH, n_rows), panel.depth, False, False, NULL,
    )
    for row in range(n_rows):
        guard = guard + add_to_row(
            panel.scores.data + row * panel.scores.pitch, panel.bias, sums + row * n_vectors,
            n_vectors, panel.width,
        )
    return guard


cdef inline vec multiply_rows(const Panel* panel, int n_vectors, Py_ssize_t n_rows) noexcept nogil:
    if n_rows == 1:
        return multiply_panel(panel, n_vectors, 1)
    elif n_rows == 2:
        return multiply_panel(panel, n_vectors, 2)
    elif n_rows == 3:
        return multiply_panel(panel, n_vectors, 3)
    elif n_rows == 4:
        return multiply_panel(panel, n_vectors, 4)
    elif n_rows == 5:
        return multiply_panel(panel, n_vectors, 5)
    return multiply_panel(panel, n_vectors, 6)


cdef vec multiply_any_panel(const Panel* panel, Py_ssize_t n_rows) noexcept nogil:
    """Run the copy of the register tile that was compiled for this shape."""
    cdef Py_ssize_t n_vectors = round_up(panel.width, LANES) // LANES
    if n_vectors == 1:
        return multiply_rows(panel, 1, n_rows)
    elif n_vectors == 2:
        return multiply_rows(panel, 2, n_rows)
    elif n_vectors == 3:
        return multiply_rows(panel, 3, n_rows)
    return multiply_rows(panel, 4, n_rows)


cdef inline Panel panel_of(
    const Stage* stage, Py_ssize_t column, Py_ssize_t first, const real* inputs, Tiles scores
) noexcept nogil:
    cdef Py_ssize_t width = min(stage.width, stage.columns - column)
    cdef Panel panel = Panel(
        inputs, scores, <const real*>stage.weights + column * stage.inputs + first * width, width,
        run_depth(stage, first, column, width), NULL,
    )
    if first == 0:
        panel.bias = <const real*>stage.bias + column
    return panel


cdef inline void pack_plain(
    Work* work, Selection rows, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    cdef Lookahead idle = no_lookahead()
    cdef Packing packing = packing_of(
        work.source, rows, first, count, work.centre + first, work.inputs.data,
        max(count + LANES, <Py_ssize_t>ROW_PITCH), &idle,
    )
    pack_rows(work.source, first, &packing)


cdef inline vec multiply_runs(const Panel* panel, int n_vectors, int n_runs) noexcept nogil:
    """Several whole runs of one row."""
    cdef vec sums[2 * SIDE_BY_SIDE]
    cdef vec guard
    cdef int run, v
    cdef Py_ssize_t step, feature
    for v in range(n_runs * n_vectors):
        sums[v] = splat(0)
    for step in range(RUN):
        for run in range(n_runs):
            feature = run * RUN + step
            for v in range(n_vectors):
                sums[run * n_vectors + v] = multiply_add(
                    splat(panel.inputs[feature]),
                    load(panel.weights + feature * panel.width + v * LANES),
                    sums[run * n_vectors + v],
                )
    guard = add_to_row(panel.scores.data, panel.bias, sums, n_vectors, panel.width)
    for run in range(1, n_runs):
        guard = add_to_row(panel.scores.data, NULL, sums + run * n_vectors, n_vectors, panel.width)
    return guard


cdef Py_ssize_t score_long_rows(Work* work, const Stage* stage, Selection rows) noexcept nogil:
    """Take the leading runs side by side, if rows and columns are too few to keep the core busy.

    Returns the number of inputs done.
    """
    cdef Py_ssize_t row, n_runs, first = 0, n_vectors = round_up(stage.columns, LANES) // LANES
    cdef Panel panel
    cdef vec guard = splat(0)
    while n_vectors * rows.count <= 2 and stage.inputs - first >= 2 * RUN:
        n_runs = SIDE_BY_SIDE if stage.inputs - first >= SIDE_BY_SIDE * RUN else 2
        for row in range(rows.count):
            pack_plain(work, part_of(rows, row, 1), first, n_runs * RUN)
            panel = panel_of(stage, 0, first, work.inputs.data, work.plain)
            panel.scores.data += row * work.plain.pitch
            if n_runs == 2:
                guard = guard + (
                    multiply_runs(&panel, 1, 2) if n_vectors == 1 else multiply_runs(&panel, 2, 2)
                )
            elif n_vectors == 1:
                guard = guard + multiply_runs(&panel, 1, SIDE_BY_SIDE)
            else:
                guard = guard + multiply_runs(&panel, 2, SIDE_BY_SIDE)
        first += n_runs * RUN
    work.finite &= all_zero(guard)
    return first


cdef void score_dense_rows(
    Work* work, const Stage* stage, Columns columns, Selection rows
) noexcept nogil:
    cdef Py_ssize_t column, row, count, first = score_long_rows(work, stage, rows)
    # Rows go in equal parts, since a register tile of one or two is slow.
    cdef Py_ssize_t part = (rows.count - 1) // ((rows.count - 1) // ACROSS_SCALARS + 1) + 1
    cdef vec guard = splat(0)
    cdef Panel panel
    while first < stage.inputs:
        pack_plain(work, rows, first, min(stage.inputs - first, <Py_ssize_t>RUN))
        column = 0
        while column < columns.count:
            panel = panel_of(stage, columns.first + column, first, work.inputs.data, work.plain)
            panel.scores.data += column
            row = 0
            while row < rows.count and panel.depth > 0:
                count = min(part, rows.count - row)
                guard = guard + multiply_any_panel(&panel, count)
                panel.inputs += count * ROW_PITCH
                panel.scores.data += count * panel.scores.pitch
                row += count
            column += stage.width
        first += RUN
    work.finite &= all_zero(guard)


cdef inline vec multiply_entries(
    const Panel* panel, const Source* source, Py_ssize_t row, int n_vectors
) noexcept nogil:
    cdef vec sums[4]
    cdef const real* weights
    cdef Py_ssize_t entry
    cdef int v
    for v in range(n_vectors):
        sums[v] = splat(0)
    for entry in range(source.row_starts[row], source.row_starts[row + 1]):
        weights = panel.weights + source.stored_features[entry] * panel.width
        for v in range(n_vectors):
            sums[v] = multiply_add(
                splat((<const double*>source.data)[entry]), load(weights + v * LANES), sums[v]
            )
    return add_to_row(panel.scores.data, panel.bias, sums, n_vectors, panel.width)


cdef void score_sparse_rows(
    Work* work, const Stage* stage, Columns columns, Selection rows
) noexcept nogil:
    """These are not centred: the stage's bias allows for that."""
    cdef Py_ssize_t position, row, column = 0
    cdef vec guard = splat(0)
    cdef Panel panel
    while column < columns.count:
        panel = panel_of(stage, columns.first + column, 0, NULL, work.plain)
        panel.scores.data += column
        for position in range(rows.count):
            row = row_at(rows, position)
            if panel.width <= LANES:
                guard = guard + multiply_entries(&panel, work.source, row, 1)
            elif panel.width <= 2 * LANES:
                guard = guard + multiply_entries(&panel, work.source, row, 2)
            else:
                guard = guard + multiply_entries(&panel, work.source, row, ACROSS_VECTORS)
            panel.scores.data += panel.scores.pitch
        column += stage.width
    work.finite &= all_zero(guard)


cdef void score_across(
    Work* work, const Stage* stage, Columns columns, Selection rows
) noexcept nogil:
    """Apply a stage to a block of the input's rows, leaving the scores in `work.plain`."""
    if work.source.layout == SPARSE:
        score_sparse_rows(work, stage, columns, rows)
    else:
        score_dense_rows(work, stage, columns, rows)


cdef void plain_to_tiles(
    Work* work, Tiles rows, Py_ssize_t n_rows, Py_ssize_t n_columns, Tiles scores
) noexcept nogil:
    cdef vec block[LANES]
    cdef const real* last_row = rows.data + (n_rows - 1) * rows.pitch
    cdef real* out
    cdef Py_ssize_t lane, column, row = 0
    while row < round_up(n_rows, work.padding):
        out, column = vector_in(scores.data, scores.pitch, row), 0
        if row + 1 >= n_rows:
            for column in range(n_columns):
                store(out + column * TILE_ROWS, splat(last_row[column]))
        else:
            while column < n_columns:
                for lane in range(LANES):
                    block[lane] = load(rows.data + min(row + lane, n_rows - 1) * rows.pitch + column)
                store_transposed(block, out + column * TILE_ROWS, TILE_ROWS)
                column += LANES
        row += LANES


cdef void score_block(
    Work* work, const Stage* stage, Columns columns, Selection rows_left, Tiles scores
) noexcept nogil:
    """Apply a stage to the next block of the input's rows, in the way that it is packed for."""
    cdef Selection rows = part_of(rows_left, 0, work.block_rows)
    cdef Tiles ready
    if stage.form == TILED:
        score_in_tiles(work, stage, columns, rows_left, scores)
    elif stage.form == ACROSS:
        score_across(work, stage, columns, rows)
        plain_to_tiles(work, work.plain, rows.count, columns.count, scores)
    else:
        ready.pitch = work.source.row_step // sizeof(real)
        ready.data = <real*>work.source.data + rows.start * ready.pitch + columns.first
        plain_to_tiles(work, ready, rows.count, columns.count, scores)
