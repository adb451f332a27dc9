image: shop.example/front:1
version: one
# What the database and the migration do first.
start: "true"
migration: "true"
