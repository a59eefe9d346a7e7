//! Every step of the method for one program, as text, JSON, DOT and HTML.
