package main

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"cplt/policy/display"
	"cplt/report/event"
	"cplt/sandbox/control"
	"cplt/sandbox/live"
)

type psCmd struct {
	JSON bool `help:"Print JSON, with each open refusal."`
}

func (psCmd) Help() string { return example("cplt ps") }

type psRow struct {
	control.Info
	Age       int         `json:"age_seconds"`
	Suspended bool        `json:"suspended"`
	Refusals  []live.Item `json:"refusals"` // The open ones, and the agent's requests.
}

func (cmd psCmd) Run(c *cli) error {
	place, err := c.placeOutside()
	if err != nil {
		return err
	}
	sessions := control.Running(place.Dirs.State)
	rows := make([]psRow, len(sessions))
	var asking sync.WaitGroup
	for i, session := range sessions {
		asking.Go(func() { rows[i] = rowOf(session) })
	}
	asking.Wait()
	switch {
	case cmd.JSON:
		return printJSON(rows)
	case len(rows) == 0:
		notef("No session is running.")
		return nil
	}
	table := columns()
	fmt.Fprintln(table, "SESSION\tPROJECT\tAGENT\tAGE\tOPEN REFUSALS")
	for _, row := range rows {
		open := strconv.Itoa(len(row.Refusals))
		if row.Suspended {
			open = "(suspended)"
		}
		project := display.Text(display.Tilde(place.Dirs.Home, row.Project))
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", row.ID, project, row.Agent, age(row.Age), open)
	}
	return table.Flush()
}

func rowOf(session control.Session) psRow {
	items, err := session.Items()
	row := psRow{session.Info, int(time.Since(session.Started).Seconds()), err != nil, []live.Item{}}
	for _, item := range items {
		if item.Answer == "" && item.Kind != event.Attention {
			row.Refusals = append(row.Refusals, item)
		}
	}
	return row
}

func age(seconds int) string {
	d := time.Duration(seconds) * time.Second
	if d < time.Minute {
		return d.String()
	}
	return strings.TrimSuffix(d.Truncate(time.Minute).String(), "0s")
}
