// Starts PostgreSQL with Testcontainers and queries it.
// This is a module of its own, so that cplt's has none of its dependencies.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/jackc/pgx/v5"
	"github.com/testcontainers/testcontainers-go/modules/postgres"
)

func main() {
	ctx := context.Background()
	server, err := postgres.Run(ctx, "postgres:test",
		postgres.WithInitScripts("init.sql"), postgres.BasicWaitStrategies())
	if err != nil {
		log.Fatal(err)
	}
	conn, err := pgx.Connect(ctx, server.MustConnectionString(ctx, "sslmode=disable"))
	if err != nil {
		log.Fatal(err)
	}
	var greeting string
	if err := conn.QueryRow(ctx, "select text from greetings").Scan(&greeting); err != nil {
		log.Fatal(err)
	}
	fmt.Println(greeting)
}
