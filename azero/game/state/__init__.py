"""What azero does with the states of `Rules`: copies, samples, packs and shows them."""
