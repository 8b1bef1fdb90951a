# The strategy's own method reads its results.
{}
