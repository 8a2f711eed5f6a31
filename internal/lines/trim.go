package lines

// Trim narrows a hunk of old from whole lines to the bytes that differ.
func (h Hunk) Trim(old []byte) Hunk {
	head := equalHead(old[h.Start:h.End], h.Text)
	tail := equalTail(old[h.Start+head:h.End], h.Text[head:])
	h.Start += head
	h.End -= tail
	h.Text = h.Text[head : len(h.Text)-tail]
	return h
}
