tag: none
currency: unset
