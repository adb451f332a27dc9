tag: "2"
currency: euro
