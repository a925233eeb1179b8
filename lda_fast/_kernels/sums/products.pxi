# Sums of outer products, as one loop without the GIL.
#
# Threads claim pieces in order, and multiply each into a square of their own. A square is added to
# the result after the one before it in the same place, by whichever thread finishes the later of
# the two. So the order of addition is fixed, and no thread waits for a lock.

# ---- Cutting a scatter into pieces of work: spans of rows times squares of features.
#
# The spans fix the order in which each entry is summed, so the number of threads has no say in
# them. The squares change no entry's sum, so many threads get smaller ones.

cdef struct Span:
    # Rows that are multiplied in one go. Their classes lie in the range given.
    Selection rows
    Py_ssize_t matrix
    Py_ssize_t first_code
    Py_ssize_t n_classes

cdef struct Pieces:
    # Piece p is square p % n_squares of span p // n_squares.
    Span* spans
    Py_ssize_t n_spans
    Py_ssize_t n_blocks         # of features; a square is a pair of them
    Py_ssize_t n_squares
    Py_ssize_t* order           # the rows by class, if the spans go by that

cdef struct Cutting:
    bint per_class
    bint may_reorder            # whether rows can be read in any order at little cost
    int speed                   # of the kernel's products, against float64's
    int n_threads


cdef double summing_row_seconds(Py_ssize_t n_features, int speed) noexcept nogil:
    """Roughly, on one core with AVX-512."""
    return 1e-9 * (3 + 0.3 * n_features + <double>n_features * n_features / (120 * speed))


cdef (Py_ssize_t, Py_ssize_t) block_of(
    Py_ssize_t block, Py_ssize_t n_blocks, Py_ssize_t n_features
) noexcept nogil:
    """Its first feature and their number. Only the last block ends within a vector."""
    cdef Py_ssize_t n_units = parts_of(n_features, GRAM_PADDING)
    cdef Py_ssize_t first = n_units * block // n_blocks * GRAM_PADDING
    return first, min(n_units * (block + 1) // n_blocks * GRAM_PADDING, n_features) - first


cdef inline Py_ssize_t count_squares(Py_ssize_t n_blocks) noexcept nogil:
    return n_blocks * (n_blocks + 1) // 2


cdef struct Lengths:
    Py_ssize_t usual            # rows in a span
    Py_ssize_t fewest           # where the rows would otherwise make a single span


cdef Lengths span_lengths(Py_ssize_t n_rows, Py_ssize_t n_features, int speed) noexcept nogil:
    cdef double seconds = summing_row_seconds(min(n_features, <Py_ssize_t>WIDEST_BLOCK), speed)
    cdef Py_ssize_t fewest = max(
        <Py_ssize_t>(SHORTEST_PIECE_SECONDS / seconds), FEWEST_SPAN_ROWS * speed
    )
    cdef double usual = min(
        <double>n_rows * count_squares(parts_of(n_features, WIDEST_BLOCK)) / <int>WANTED_PIECES,
        LONGEST_PIECE_SECONDS / seconds,
    )
    return Lengths(max(<Py_ssize_t>usual, fewest, EFFICIENT_SPAN_ROWS * speed), fewest)


cdef Py_ssize_t count_spans(Py_ssize_t n_rows, Lengths lengths) noexcept nogil:
    if n_rows < 2 * lengths.fewest:
        return parts_of(n_rows, MOST_GRAM_ROWS)
    # An even number, so that at least two threads finish together.
    return 2 * parts_of(n_rows, 2 * min(lengths.usual, <Py_ssize_t>MOST_GRAM_ROWS))


cdef void add_spans(Pieces* pieces, Span whole, Lengths lengths) noexcept nogil:
    cdef Py_ssize_t index, count = count_spans(whole.rows.count, lengths)
    for index in range(count):
        pieces.spans[pieces.n_spans] = whole
        pieces.spans[pieces.n_spans].rows = part_in(whole.rows, index, count)
        pieces.n_spans += 1


cdef bint cut_sorted(
    const LabelledRows* batch, Cutting cutting, Lengths lengths, Pieces* pieces
) noexcept nogil:
    cdef Py_ssize_t code, index, count = 0, n_rows = batch.rows.count, k = batch.n_classes
    pieces.order = <Py_ssize_t*>malloc((n_rows + k + 1) * sizeof(Py_ssize_t))
    if pieces.order == NULL:
        return False
    cdef Py_ssize_t* bounds = pieces.order + n_rows
    if not sort_by_class(batch, pieces.order, bounds, cutting.n_threads):
        return False
    for code in range(k if cutting.per_class else 0):
        count += count_spans(bounds[code + 1] - bounds[code], lengths)
    pieces.spans = <Span*>calloc(count + count_spans(n_rows, lengths) + 1, sizeof(Span))
    if pieces.spans == NULL:
        return False
    cdef Selection rows
    if cutting.per_class:
        for code in range(k):
            rows = Selection(pieces.order, bounds[code], bounds[code + 1] - bounds[code])
            add_spans(pieces, Span(rows, code, code, 1), lengths)
        return True
    add_spans(pieces, Span(Selection(pieces.order, 0, n_rows), 0, 0, k), lengths)
    for index in range(pieces.n_spans):
        rows = pieces.spans[index].rows
        code = batch.codes[row_in(rows, 0)]
        pieces.spans[index].first_code = code
        pieces.spans[index].n_classes = batch.codes[row_in(rows, rows.count - 1)] - code + 1
    return True


cdef bint cut_pieces(const LabelledRows* batch, Cutting cutting, Pieces* pieces) noexcept nogil:
    """Returns False without memory. Either way, call `release_pieces`."""
    cdef Py_ssize_t n_rows = batch.rows.count, d = batch.source.n_features, k = batch.n_classes
    cdef Lengths lengths = span_lengths(n_rows, d, cutting.speed)
    cdef Py_ssize_t for_classes = k * (
        SPAN_ROWS_A_CLASS_OF_BYTES if cutting.speed > 4 else SPAN_ROWS_A_CLASS
    )
    pieces[0] = Pieces(NULL, 0, parts_of(d, WIDEST_BLOCK), 0, NULL)
    # With very many classes, sorted rows give each span only a few of them.
    if k > 1 and (cutting.per_class or (
        cutting.may_reorder and batch.source.layout == BY_ROW and d >= NARROWEST_BLOCK
        and for_classes > lengths.usual
    )):
        if not cut_sorted(batch, cutting, lengths, pieces):
            return False
    else:
        lengths = Lengths(max(lengths.usual, for_classes), max(lengths.fewest, for_classes // 2))
        pieces.spans = <Span*>calloc(count_spans(n_rows, lengths) + 1, sizeof(Span))
        if pieces.spans == NULL:
            return False
        add_spans(pieces, Span(batch.rows, 0, 0, k), lengths)
    while (
        pieces.n_spans * count_squares(pieces.n_blocks) < 2 * (cutting.n_threads - 1)
        and (pieces.n_blocks + 1) * NARROWEST_BLOCK <= d
    ):
        pieces.n_blocks += 1
    pieces.n_squares = count_squares(pieces.n_blocks)
    return True


cdef void release_pieces(Pieces* pieces) noexcept nogil:
    free(pieces.spans)
    free(pieces.order)


# ---- Multiplying and adding the pieces

cdef struct Square:
    # Memory that an added square has left for another: Windows would hand it back to the system,
    # and then fault its pages in again. Only the first few squares, one a thread, hold one.
    Atomic spare
    void* memory
    Atomic arrivals    # of two: it is multiplied, and the one before it is added

cdef struct ProductQueue:
    Py_ssize_t square_bytes, n_spares
    const Products* products
    const Resources* resources
    int value_bytes
    int speed
    Pieces pieces
    Square* squares             # one a piece
    double next_report
    Atomic n_claimed
    Atomic n_added
    Atomic unreported_rows
    Atomic pausing              # for a report, or for a thread that has fallen behind
    Atomic status


cdef Resources resources_of(tables, integer_table) except *:
    """For one thread, and no reports."""
    return Resources(
        kernels_of(tables[0]), kernels_of(tables[1]), integer_kernels_of(integer_table), 1, True,
        NULL, NULL,
    )


cdef int value_bytes(const LabelledRows* batch) noexcept nogil:
    """1 or 2 for unweighted integers of at most that size, which are summed exactly; or else 8."""
    cdef const Source* source = batch.source
    cdef Kind widest = source.kind
    cdef Py_ssize_t feature
    for feature in range(0 if source.uniform else source.n_features):
        widest = min(widest, source.columns[feature].kind)
    return 8 if batch.weights != NULL or widest < INT16 else 2 if widest < INT8 else 1


cdef int speed_of(const LabelledRows* batch, const IntegerKernels* integers) noexcept nogil:
    """How many products take the time of one in float64: 8 of bytes, 4 of words, 2 of float32."""
    cdef int size = value_bytes(batch)
    cdef bint by_row = batch.source.layout == BY_ROW
    cdef int fewest = FEWEST_INTEGER_FEATURES if by_row else FEWEST_COPIED_FEATURES
    if integers != NULL and batch.source.n_features >= fewest:
        if size == 1 and integers.has_bytes:
            return 8
        if size <= 2 and integers.has_words:
            return 4
    return 2 if size == 1 else 1


cdef double summing_seconds(const LabelledRows* batch, const Resources* resources) noexcept nogil:
    cdef int speed = speed_of(batch, resources.integers)
    return batch.rows.count * summing_row_seconds(batch.source.n_features, speed)


cdef GramJob describe_piece(const ProductQueue* job, Py_ssize_t piece) noexcept nogil:
    """All but where its square and its sums lie."""
    cdef const Products* products = job.products
    cdef const Span* span = job.pieces.spans + piece // job.pieces.n_squares
    cdef Py_ssize_t d = products.batch.source.n_features, n_blocks = job.pieces.n_blocks
    cdef Py_ssize_t left = 0, gap = piece % job.pieces.n_squares
    while gap >= n_blocks - left:
        gap -= n_blocks - left
        left += 1
    cdef GramJob part
    part.source, part.rows, part.weights = products.batch.source, span.rows, products.batch.weights
    part.codes = NULL if span.n_classes == 1 else <int*>products.batch.codes
    part.first_code, part.n_classes = span.first_code, span.n_classes
    part.shifts = products.shifts
    if part.shifts != NULL:
        part.shifts += span.first_code * d
    part.left, part.left_count = block_of(left, n_blocks, d)
    part.right, part.right_count = block_of(left + gap, n_blocks, d)
    # An odd number of cache lines to a row, so that a tile's rows do not share cache sets.
    part.gram_pitch = padded(part.right_count) + 8
    part.gram = part.sums = NULL
    return part


cdef inline Py_ssize_t square_size(const GramJob* part) noexcept nogil:
    return padded(part.left_count) * part.gram_pitch


cdef inline void place_square(GramJob* part, void* memory) noexcept nogil:
    part.gram = <double*>line_start(memory)
    part.sums = part.gram + square_size(part)


cdef inline Py_ssize_t bytes_of(const GramJob* part) noexcept nogil:
    cdef Py_ssize_t n_sums = part.n_classes * part.left_count if part.left == part.right else 0
    return (square_size(part) + n_sums) * sizeof(double)


cdef void* take_square(ProductQueue* job) noexcept nogil:
    cdef Py_ssize_t slot
    cdef long long spare
    for slot in range(job.n_spares):
        spare = atomic_exchange(&job.squares[slot].spare, 0)
        if spare:
            return <void*><intptr_t>spare
    return allocated(job.square_bytes, False).memory


cdef void give_back(ProductQueue* job, void* memory) noexcept nogil:
    cdef Py_ssize_t slot
    for slot in range(job.n_spares):
        if compare_and_swap(&job.squares[slot].spare, 0, <intptr_t>memory):
            return
    free(memory)


cdef Status multiply_piece(ProductQueue* job, Py_ssize_t piece) noexcept nogil:
    cdef const Resources* resources = job.resources
    cdef GramJob part = describe_piece(job, piece)
    job.squares[piece].memory = take_square(job)
    if job.squares[piece].memory == NULL:
        return NO_MEMORY
    place_square(&part, job.squares[piece].memory)
    memset(part.gram, 0, bytes_of(&part))
    cdef Status status = DECLINED
    if job.speed > 2:
        status = resources.integers.gram(&part, resources.float32)
        if status == DECLINED:
            memset(part.gram, 0, square_size(&part) * sizeof(double))
    if status == DECLINED:
        # Float32 multiplies differences of 8 bits exactly, and twice as fast.
        status = (resources.float32 if job.value_bytes == 1 else resources.float64).gram(&part)
    if piece % job.pieces.n_squares == job.pieces.n_squares - 1:
        atomic_fetch_add(&job.unreported_rows, part.rows.count)
    return status


cdef void add_square(ProductQueue* job, Py_ssize_t piece) noexcept nogil:
    cdef const Products* products = job.products
    cdef GramJob part = describe_piece(job, piece)
    place_square(&part, job.squares[piece].memory)
    cdef Py_ssize_t row, column, d = part.source.n_features
    cdef Py_ssize_t matrix = job.pieces.spans[piece // job.pieces.n_squares].matrix
    cdef double* out = products.scatter + (matrix * d + part.left) * d + part.right
    cdef bint diagonal = part.left == part.right
    cdef double sign = products.sign
    for row in range(part.left_count):
        for column in range(row if diagonal else 0, part.right_count):
            out[row * d + column] += sign * part.gram[row * part.gram_pitch + column]
    for row in range(part.n_classes if diagonal and products.sums != NULL else 0):
        out = products.sums + (part.first_code + row) * d + part.left
        for column in range(part.left_count):
            out[column] += part.sums[row * part.left_count + column]
    give_back(job, job.squares[piece].memory)
    job.squares[piece].memory = NULL
    atomic_fetch_add(&job.n_added, 1)


cdef inline bint starts_matrix(const Pieces* pieces, Py_ssize_t piece) noexcept nogil:
    """Whether no square comes before this one in its place. Also true past the last piece."""
    cdef Py_ssize_t span = piece // pieces.n_squares
    return (
        span == 0 or span == pieces.n_spans
        or pieces.spans[span].matrix != pieces.spans[span - 1].matrix
    )


cdef void add_in_order(ProductQueue* job, Py_ssize_t piece) noexcept nogil:
    """Add a multiplied piece if its turn has come, and then those that waited for it."""
    cdef bint due = (
        starts_matrix(&job.pieces, piece) or atomic_fetch_add(&job.squares[piece].arrivals, 1)
    )
    while due:
        add_square(job, piece)
        piece += job.pieces.n_squares
        due = (
            not starts_matrix(&job.pieces, piece)
            and atomic_fetch_add(&job.squares[piece].arrivals, 1)
        )


cdef bint take_pieces(void* argument, Py_ssize_t _start, Py_ssize_t _stop) noexcept nogil:
    cdef ProductQueue* job = <ProductQueue*>argument
    cdef Py_ssize_t piece, most_waiting = (SQUARES_A_THREAD - 1) * job.resources.n_threads
    cdef Status status
    while atomic_load(&job.status) == DONE and not atomic_load(&job.pausing):
        piece = atomic_fetch_add(&job.n_claimed, 1)
        if piece >= job.pieces.n_spans * job.pieces.n_squares:
            break
        status = multiply_piece(job, piece)
        if status == DONE:
            add_in_order(job, piece)
        else:
            atomic_store(&job.status, status)
        if piece - atomic_load(&job.n_added) >= most_waiting or perf_counter() > job.next_report:
            atomic_store(&job.pausing, True)
    return True


cdef Status run_pieces(ProductQueue* job) noexcept nogil:
    cdef const Resources* resources = job.resources
    cdef Py_ssize_t piece, n_pieces = job.pieces.n_spans * job.pieces.n_squares
    cdef int n_threads = <int>min(<Py_ssize_t>resources.n_threads, n_pieces)
    job.squares = <Square*>calloc(n_pieces + 1, sizeof(Square))
    if job.squares == NULL:
        return NO_MEMORY
    cdef GramJob part
    job.square_bytes, job.n_spares = 0, n_threads
    for piece in range(n_pieces):
        part = describe_piece(job, piece)
        job.square_bytes = max(job.square_bytes, bytes_of(&part))
    cdef Status status = DONE
    while status == DONE and atomic_load(&job.n_added) < n_pieces:
        job.next_report = perf_counter() + REPORT_SECONDS
        atomic_store(&job.pausing, False)
        share(take_pieces, job, n_threads, 1, 1, n_threads)
        status = <Status>atomic_load(&job.status)
        # Not while others work: a thread that asks for the GIL during exit ends, with its stack.
        if status == DONE and resources.report != NULL:
            if not resources.report(resources.listener, atomic_exchange(&job.unreported_rows, 0)):
                status = INTERRUPTED
    for piece in range(n_pieces):
        free(job.squares[piece].memory)
        free(<void*><intptr_t>atomic_load(&job.squares[piece].spare))
    free(job.squares)
    return status


cdef Status add_products(const Products* products, const Resources* resources) noexcept nogil:
    cdef ProductQueue job
    memset(&job, 0, sizeof(job))
    job.products, job.resources = products, resources
    job.value_bytes = value_bytes(&products.batch)
    job.speed = speed_of(&products.batch, resources.integers)
    cdef Cutting cutting = Cutting(
        products.per_class, resources.may_reorder, job.speed, resources.n_threads
    )
    cdef bint enough = cut_pieces(&products.batch, cutting, &job.pieces)
    cdef Status status = run_pieces(&job) if enough else NO_MEMORY
    release_pieces(&job.pieces)
    return status


cdef Status add_offsets_by_tiles(
    double* scatter, ClassOffsets offsets, double sign, const Resources* resources
) noexcept nogil:
    cdef Source source = dense_source(offsets.values, offsets.k, offsets.d, offsets.d)
    cdef Products products = Products(
        LabelledRows(&source, Selection(NULL, 0, offsets.k), NULL, offsets.counts, 1), NULL, False,
        sign, scatter, NULL,
    )
    return add_products(&products, resources)


cdef void add_offsets_in_turn(double* scatter, ClassOffsets offsets, double sign) noexcept nogil:
    cdef Py_ssize_t code, row, column, d = offsets.d
    cdef const double* values
    cdef double total
    for row in range(d):
        for code in range(offsets.k):
            values = offsets.values + code * d
            total = (sign if offsets.counts == NULL else sign * offsets.counts[code]) * values[row]
            for column in range(row, d):
                scatter[row * d + column] += total * values[column]


cdef Status add_offsets(
    double* scatter, ClassOffsets offsets, double sign, const Resources* resources
) noexcept nogil:
    """scatter += sign x the sum of count x offset' offset. The two ways round differently."""
    if offsets.k > FEW_SUBTRACTED_CLASSES:
        return add_offsets_by_tiles(scatter, offsets, sign, resources)
    add_offsets_in_turn(scatter, offsets, sign)
    return DONE
